#' Figures
#'
#' `plot()` draws a figure. `ggplot2::autoplot()` takes the same arguments and only returns it, to
#' be changed or saved with [ggplot2::ggsave()].
#'
#' @section Types:
#' The first figure of each kind of object is its default. Options are in parentheses.
#'
#' * [dvc_fit()]:
#'   * `"chain"`: the cross-validated loss by length (`loss`: `"error"`, `"balanced_error"`,
#'     `"log_loss"` or `"brier"`).
#'   * `"correlation"`: the map of its blocks (`newdata`, `max_variables`).
#'   * `"effects"`: the selected variables' effect sizes (`max_variables`).
#'   * `"roc"` (`positive`) and `"calibration"` (`positive`, `n_bins`, `level`).
#'   * `"cost"`: error against cost.
#' * [avs_tree()]: `"tree"`, with each leaf's distribution of nu; `"blocks"`, those that each
#'   subgroup needs; `"cost"`.
#' * [sequential_rule()] and [select_by_cost()]: `"cost"`.
#' * [screen_features()] and [screener()]: `"p_values"` of each test.
#' * [dvc_stability()]: `"frequency"` of selection (`max_variables`).
#' * [dvc_compare()]: `"differences"` with their intervals (`metric`).
#' * [bayesian_mlp()]: `"relevance"` (`max_variables`).
#' * [diffusion_tree()]: the `"consensus"` tree.
#'
#' `plot()` draws a [regression_tree()] as rpart does; [as_rpart()] opens it to other tools.
#'
#' @param x,object A fitted model or a table of results.
#' @param type Which figure.
#' @param ... The figure's options, by name; for `plot()`, `type` too.
#' @return A ggplot; invisibly from `plot()`.
#' @examples
#' set.seed(1)
#' data <- make_mixture(200, 30)
#' fit <- dvc_fit(data$x, data$y)
#' plot(fit)
#' plot(fit, "correlation")
#' tree <- avs_tree(fit)
#' plot(tree)
#' ggplot2::autoplot(tree, "blocks") + ggplot2::labs(title = "Variables needed")
#' @name dvc_plots
#' @export
plot.dvcstat_model <- function(x, ...) {
  figure <- ggplot2::autoplot(x, ...)
  print(figure)
  invisible(figure)
}

#' @rdname dvc_plots
#' @export
plot.dvcstat_result <- plot.dvcstat_model

#' @exportS3Method ggplot2::autoplot
autoplot.dvcstat_model <- function(object, ...) {
  refuse("A ", class(object)[1], " has no figure of its own; see ?dvc_plots.")
}

# Calls the function in `figures` that `type` names.
draw <- function(figures, type, object, ...) {
  figure <- figures[[one_of(type, names(figures))]]
  do.call(refuse_extra, list(...)[!rlang::names2(list(...)) %in% names(formals(figure))[-1]])
  figure(object, ...)
}

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
blue <- "#0072B2"
vermilion <- "#D55E00"
grey <- "#767676"

canvas <- function(data, mapping = ggplot2::aes()) {
  ggplot2::ggplot(data, mapping) +
    ggplot2::theme_classic() +
    ggplot2::theme(legend.position = "bottom", strip.background = ggplot2::element_blank())
}

# The data frame behind a figure, which Python draws too.
figure_data <- function(name, ...) {
  core(paste0("plots.", name, "_data"), ...)
}

# A name on one line. A long one loses its middle, since names often differ at the end.
shortened <- function(names, limit = 28) {
  names <- gsub("\\s+", " ", as.character(names))
  ends <- substring(names, nchar(names) - limit %/% 2 + 4)
  ifelse(nchar(names) > limit, paste0(substr(names, 1, limit %/% 2), "...", ends), names)
}

# A factor whose levels come in order of appearance.
in_order <- function(values) {
  factor(values, unique(values))
}

# A vertical axis of names, from the top down.
name_axis <- function(limit = 28) {
  ggplot2::scale_y_discrete(NULL, limits = rev, labels = function(names) shortened(names, limit))
}

ring <- function(point, label) {
  list(
    ggplot2::geom_point(ggplot2::aes(shape = label), point, size = 5, colour = vermilion),
    ggplot2::scale_shape_manual(NULL, values = 1)
  )
}

reference_line <- function(height, label) {
  list(
    ggplot2::geom_hline(
      ggplot2::aes(yintercept = height, linetype = label), data.frame(height),
      colour = grey
    ),
    ggplot2::scale_linetype_manual(NULL, values = "dotted")
  )
}

# Slants the labels of the horizontal axis if they would not fit side by side.
slant_if_long <- function(labels) {
  if (max(nchar(labels)) * length(labels) > 50) ggplot2::guide_axis(angle = 40) else "axis"
}

class_colours <- function(n) {
  if (n <= 2) c(blue, vermilion)[seq_len(n)] else grDevices::hcl.colors(n, "Dark 3")
}
