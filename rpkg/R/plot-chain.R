#' @rdname dvc_plots
#' @exportS3Method ggplot2::autoplot
autoplot.dvc_fit <- function(object, type = "chain", ...) {
  figures <- list(
    chain = chain_figure, correlation = correlation_figure, effects = effects_figure,
    roc = roc_figure, calibration = calibration_figure, cost = cost_figure
  )
  draw(figures, type, object, ...)
}

loss_names <- c(
  error = "error", balanced_error = "balanced error", log_loss = "log loss", brier = "Brier score"
)

chain_figure <- function(fit, loss = "error") {
  data <- figure_data("chain", fit, loss)
  step <- ceiling(nrow(data) / 20)
  shown <- data[data$length %% step == fit$length %% step, ]
  names <- shortened(shown$block)
  canvas(data, ggplot2::aes(.data$length, .data$loss)) +
    reference_line(data$no_variables[1], "No variables") +
    ggplot2::geom_errorbar(
      ggplot2::aes(ymin = pmax(.data$loss - .data$se, 0), ymax = .data$loss + .data$se),
      width = 0.02 * nrow(data), colour = blue
    ) +
    (if (nrow(data) > 1) ggplot2::geom_line(colour = blue)) +
    ggplot2::geom_point(colour = blue) +
    ring(data[data$chosen, ], paste("Chosen length:", fit$length)) +
    ggplot2::scale_x_continuous(
      "Block added",
      breaks = shown$length, labels = names, guide = slant_if_long(names),
      limits = c(-0.5, nrow(data) - 0.5), expand = c(0, 0),
      sec.axis = ggplot2::dup_axis(
        name = "Variables in the chain", labels = shown$n_variables, guide = "axis"
      )
    ) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(y = loss_title(fit, loss_names[[loss]]), caption = "Bars: one standard error")
}

# `chain` is the path from the model to its chain.
loss_title <- function(model, loss, chain = "") {
  weights <- ask(model, paste0(chain, "validation_.class_weights"))
  paste0(
    "Cross-validated ", if (length(unique(weights)) > 1) "weighted ", loss,
    if (ask(model, paste0(chain, "settings_.paper"))) "\n(selection-biased)"
  )
}

correlation_figure <- function(fit, newdata = NULL, max_variables = 200) {
  if (is.null(newdata) && is.null(fit$training)) {
    refuse_unkept("newdata")
  }
  data <- figure_data("block_correlation", fit, training_table(fit, newdata), max_variables)
  if (!nrow(data)) {
    refuse("The chain has no blocks, so there are no correlations to draw.")
  }
  places <- data[data$column == 1, ]
  spans <- places[!duplicated(places$block), ]
  spans$from <- spans$row - 0.5
  spans$to <- c(spans$from[-1], nrow(places) + 0.5)
  centres <- (spans$from + spans$to) / 2
  few <- nrow(places) <= 40
  canvas(data) +
    ggplot2::geom_raster(ggplot2::aes(.data$column, .data$row, fill = .data$correlation)) +
    ggplot2::geom_rect(
      ggplot2::aes(
        xmin = .data$from, xmax = .data$to, ymin = .data$from, ymax = .data$to,
        linetype = ifelse(.data$selected, "solid", "dashed")
      ), spans,
      fill = NA, colour = "black"
    ) +
    ggplot2::scale_linetype_identity() +
    ggplot2::scale_fill_distiller(
      "Correlation",
      palette = "RdBu", limits = c(-1, 1), oob = function(x, range) pmax(pmin(x, 1), -1),
      na.value = "grey80"
    ) +
    ggplot2::scale_x_continuous(
      "Blocks in the order of the chain (solid frame: selected)",
      breaks = centres, labels = shortened(spans$block),
      guide = ggplot2::guide_axis(angle = 40, check.overlap = TRUE)
    ) +
    ggplot2::scale_y_reverse(
      NULL,
      breaks = if (few) places$row else centres,
      labels = shortened(if (few) places$variable else spans$block),
      guide = ggplot2::guide_axis(check.overlap = !few)
    ) +
    ggplot2::coord_fixed(expand = FALSE, clip = "off") +
    ggplot2::theme(
      legend.position = "right", axis.line = ggplot2::element_blank(),
      axis.text.y = ggplot2::element_text(size = if (few) 7 else 9)
    )
}
