n_named_curves <- 8

roc_figure <- function(fit, positive = NULL) {
  data <- figure_data("roc", fit, as_class(positive))
  curves <- data[!duplicated(data[c("model", "positive")]), ]
  own <- curves[curves$model == "model", ]
  single <- nrow(own) == 1
  # Of many classes, those that are hardest to tell apart are named.
  named <- if (single) curves else own[rank(own$auc, ties.method = "first") <= n_named_curves, ]
  key <- if (single) "model" else "positive"
  names <- if (single) c(model = "Chain", covariates = "Covariates alone")[named$model]
  labels <- sprintf("%s: AUC %.3f", names %||% shortened(named$positive), named$auc)
  data$curve <- factor(data[[key]], named[[key]])
  subject <- if (single) shortened(own$positive) else "each class against the rest"
  unit_square(fit, data, ggplot2::aes(.data$false_positive_rate, .data$sensitivity)) +
    ggplot2::geom_path(ggplot2::aes(
      group = interaction(.data$model, .data$positive), colour = .data$curve,
      linetype = ifelse(.data$model == "model", "solid", "dashed")
    )) +
    ggplot2::scale_linetype_identity() +
    ggplot2::scale_colour_manual(
      NULL,
      values = class_colours(nrow(named)), breaks = levels(data$curve), labels = labels,
      na.value = "grey80"
    ) +
    ggplot2::labs(x = "1 - specificity", y = paste("Sensitivity for", subject)) +
    ggplot2::theme(
      legend.position = "inside", legend.justification = c(1, 0),
      legend.position.inside = c(0.99, 0.01)
    )
}

calibration_figure <- function(fit, positive = NULL, n_bins = 5, level = 0.95) {
  data <- figure_data("calibration", fit, as_class(positive), n_bins, level)
  subject <- if (is.na(data$positive[1])) "the likeliest class" else shortened(data$positive[1])
  unit_square(fit, data, ggplot2::aes(.data$predicted, .data$observed)) +
    ggplot2::geom_linerange(ggplot2::aes(ymin = .data$lower, ymax = .data$upper), colour = blue) +
    (if (nrow(data) > 1) ggplot2::geom_line(colour = blue)) +
    ggplot2::geom_point(colour = blue) +
    ggplot2::geom_text(
      ggplot2::aes(y = 1.035, label = paste("n =", .data$n)),
      size = 2.5, colour = grey, check_overlap = TRUE
    ) +
    ggplot2::labs(
      x = paste("Predicted risk of", subject),
      y = paste0("Observed share, with ", 100 * level, "% interval")
    )
}

unit_square <- function(fit, data, mapping) {
  canvas(data, mapping) +
    ggplot2::geom_abline(colour = grey, linetype = "dotted") +
    ggplot2::coord_fixed(xlim = 0:1, ylim = 0:1) +
    ggplot2::labs(subtitle = if (ask(fit, "settings_.paper")) "Selection-biased cross-validation")
}

largest_effect <- 100

effects_figure <- function(fit, max_variables = 30) {
  data <- figure_data("effects", fit, max_variables)
  if (!nrow(data)) {
    refuse("No selected variable has an effect size, so there is nothing to draw.")
  }
  data$variable <- in_order(data$variable)
  data$class <- in_order(data$class)
  data$effect <- pmin(pmax(data$effect, -largest_effect), largest_effect)
  title <- if (ask(fit, "model_.has_covariates")) "Adjusted Cohen's d" else "Cohen's d"
  names <- shortened(levels(data$class))
  if (length(names) == 2) {
    data <- data[as.integer(data$class) == 2, ]
    return(
      canvas(data, ggplot2::aes(.data$effect, .data$variable, fill = .data$effect > 0)) +
        ggplot2::geom_col() +
        ggplot2::geom_vline(xintercept = 0, linewidth = 0.3) +
        ggplot2::scale_fill_manual(
          NULL,
          values = c("FALSE" = blue, "TRUE" = vermilion),
          labels = stats::setNames(paste("Higher in", names), c(FALSE, TRUE))
        ) +
        name_axis() +
        ggplot2::labs(x = title)
    )
  }
  canvas(data, ggplot2::aes(.data$class, .data$variable, fill = .data$effect)) +
    ggplot2::geom_tile() +
    ggplot2::scale_fill_distiller(
      paste0(title, "\nagainst the rest"),
      palette = "RdBu", limits = c(-1, 1) * max(abs(data$effect), na.rm = TRUE)
    ) +
    ggplot2::scale_x_discrete(NULL, labels = shortened, guide = slant_if_long(names)) +
    name_axis() +
    ggplot2::theme(legend.position = "right")
}

#' @exportS3Method ggplot2::autoplot
autoplot.dvc_stability <- function(object, type = "frequency", ...) {
  draw(list(frequency = stability_figure), type, object, ...)
}

stability_figure <- function(table, max_variables = 30) {
  data <- figure_data("stability", table, max_variables)
  index <- unlist(table[1, c("stability", "stability_lower", "stability_upper")])
  title <- if (!nrow(data)) {
    "No variable was ever selected"
  } else if (!anyNA(index)) {
    sprintf("Stability %.2f (%.2f to %.2f)", index[1], index[2], index[3])
  }
  canvas(data, ggplot2::aes(.data$frequency, in_order(.data$variable))) +
    ggplot2::geom_col(fill = blue) +
    ggplot2::geom_vline(xintercept = 0.5, colour = grey, linetype = "dotted") +
    ggplot2::expand_limits(x = 0:1) +
    name_axis() +
    ggplot2::labs(x = "Selection frequency over half-samples", subtitle = title)
}

#' @exportS3Method ggplot2::autoplot
autoplot.dvc_compare <- function(object, type = "differences", ...) {
  draw(list(differences = comparison_figure), type, object, ...)
}

comparison_figure <- function(table, metric = table$metric[1]) {
  data <- table[table$metric == one_of(metric, unique(table$metric)), ]
  data$pair <- in_order(paste(data$first, "-", data$second))
  canvas(data, ggplot2::aes(.data$difference, .data$pair)) +
    ggplot2::geom_vline(xintercept = 0, colour = grey, linetype = "dotted") +
    ggplot2::geom_linerange(ggplot2::aes(xmin = .data$lower, xmax = .data$upper), colour = blue) +
    ggplot2::geom_point(
      ggplot2::aes(fill = is.na(.data$better)),
      shape = 21, size = 2.5, colour = blue
    ) +
    ggplot2::scale_fill_manual(
      NULL,
      values = c("FALSE" = blue, "TRUE" = "white"),
      labels = c("FALSE" = "Significant after Holm's correction", "TRUE" = "Not significant")
    ) +
    name_axis(limit = 44) +
    ggplot2::labs(x = paste("Difference in", metric))
}
