#' @exportS3Method ggplot2::autoplot
autoplot.sequential_rule <- function(object, type = "cost", ...) {
  draw(list(cost = cost_figure), type, object, ...)
}

#' @exportS3Method ggplot2::autoplot
autoplot.dvc_cost_selection <- function(object, type = "cost", ...) {
  draw(list(cost = subsets_figure), type, object, ...)
}

cost_figure <- function(model) {
  chain <- if (inherits(model, "dvc_fit")) "" else "estimator_."
  unit <- if (is.null(ask(model, paste0(chain, "costs")))) "number of variables" else "cost"
  frontier_figure(figure_data("error_cost", model), ggplot2::geom_path) +
    ggplot2::labs(x = paste("Mean", unit, "per case"), y = loss_title(model, "error", chain))
}

subsets_figure <- function(selection) {
  frontier_figure(selection$figure, ggplot2::geom_step) +
    reference_line(selection$model_error_cost, "The full model") +
    ggplot2::labs(x = "Cost of measurement per case", y = "Expected error cost per case")
}

# The last rule in `data` is the subject of the figure, and any other is its rival.
frontier_figure <- function(data, line) {
  data$rule <- in_order(data$rule)
  canvas(data, ggplot2::aes(.data$cost, .data$error, colour = .data$rule)) +
    (if (anyDuplicated(data$rule)) line()) +
    ggplot2::geom_point(size = if (nrow(data) < 30) 1.5 else 0.8) +
    ring(data[data$selected, ], "Selected") +
    ggplot2::scale_colour_manual(NULL, values = utils::tail(c(grey, blue), nlevels(data$rule))) +
    ggplot2::expand_limits(y = 0)
}
