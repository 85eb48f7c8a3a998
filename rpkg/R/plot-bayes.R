#' @exportS3Method ggplot2::autoplot
autoplot.bayesian_mlp <- function(object, type = "relevance", ...) {
  draw(list(relevance = relevance_figure), type, object, ...)
}

#' @exportS3Method ggplot2::autoplot
autoplot.diffusion_tree <- function(object, type = "consensus", ...) {
  draw(list(consensus = consensus_figure), type, object, ...)
}

relevance_figure <- function(fit, max_variables = 30) {
  data <- utils::head(fit$relevance[order(-fit$relevance$relevance), ], max_variables)
  canvas(data, ggplot2::aes(.data$relevance, in_order(.data$variable))) +
    ggplot2::geom_linerange(ggplot2::aes(xmin = .data$lower, xmax = .data$upper), colour = blue) +
    ggplot2::geom_point(colour = blue) +
    ggplot2::expand_limits(x = 0) +
    name_axis() +
    ggplot2::labs(x = "Relevance, with 90% interval")
}

# Each class has its own column of marks, so that even a rare one shows in a large tree.
consensus_figure <- function(fit) {
  data <- figure_data("consensus_tree", fit)
  cases <- data[!is.na(data$case), ]
  n_classes <- nlevels(cases$label)
  column <- replace(as.integer(cases$label), is.na(cases$label), n_classes + 1)
  cases$place <- 1 + min(0.025, 0.45 / (n_classes + 1)) * column
  canvas(data, ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_segment(
      ggplot2::aes(xend = .data$xend, yend = .data$yend),
      colour = "grey25", linewidth = min(max(50 / nrow(cases), 0.1), 0.4)
    ) +
    ggplot2::geom_point(
      ggplot2::aes(.data$place, colour = .data$label), cases,
      size = min(max(100 / nrow(cases), 0.4), 1.5)
    ) +
    ggplot2::scale_colour_manual(
      NULL,
      values = class_colours(n_classes), na.value = grey,
      labels = function(labels) ifelse(is.na(labels), "unlabelled", shortened(labels)),
      guide = ggplot2::guide_legend(override.aes = list(size = 2), nrow = min(n_classes + 1, 27))
    ) +
    ggplot2::scale_x_continuous("Divergence time", breaks = seq(0, 1, 0.2)) +
    ggplot2::scale_y_continuous(paste(nrow(cases), "cases"), breaks = NULL) +
    ggplot2::theme(legend.position = "right", legend.key.height = ggplot2::unit(0.8, "lines"))
}
