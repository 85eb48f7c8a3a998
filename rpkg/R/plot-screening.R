#' @exportS3Method ggplot2::autoplot
autoplot.dvc_screen <- function(object, type = "p_values", ...) {
  draw(list(p_values = screening_figure), type, object, ...)
}

#' @exportS3Method ggplot2::autoplot
autoplot.screener <- autoplot.dvc_screen

screening_figure <- function(table) {
  data <- figure_data("screening", table)
  data$selected <- as.logical(data$selected)
  # Of points that cover each other, one is enough, and keeps a vector file small.
  pixels <- paste(data$test, data$selected, round(200 * data$expected), round(200 * data$observed))
  canvas(data[!duplicated(pixels), ], ggplot2::aes(.data$expected, .data$observed)) +
    ggplot2::geom_abline(colour = grey, linetype = "dashed") +
    ggplot2::geom_point(ggplot2::aes(colour = in_order(.data$test), shape = .data$selected)) +
    ggplot2::scale_colour_manual(
      "Test",
      values = c(rank = blue, nonzero = vermilion, runs = "#009E73"), limits = unique(data$test)
    ) +
    ggplot2::scale_shape_manual(
      NULL,
      values = c("TRUE" = 16, "FALSE" = 1), limits = c("TRUE", "FALSE"),
      labels = c("Selected", "Not selected")
    ) +
    ggplot2::expand_limits(x = 0, y = 0) +
    ggplot2::labs(x = quote("Expected" ~ -log[10] ~ p), y = quote("Observed" ~ -log[10] ~ p))
}
