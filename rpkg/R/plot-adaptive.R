#' @rdname dvc_plots
#' @exportS3Method ggplot2::autoplot
autoplot.avs_tree <- function(object, type = "tree", ...) {
  draw(list(tree = tree_figure, blocks = blocks_figure, cost = cost_figure), type, object, ...)
}

# The panel under a leaf, in the units of the tree's layout.
panel <- list(width = 0.8, height = 0.75, floor = -1.15)

tree_figure <- function(tree) {
  nodes <- figure_data("avs_tree", tree)
  nodes$text <- sprintf(
    "Node %d%s\nmean nu %.2f\nn = %d",
    nodes$node, ifelse(nodes$leaf, paste(": length", nodes$length), ""), nodes$mean_nu, nodes$n
  )
  branches <- nodes[nodes$node > 1, ]
  branches$text <- rule_label(branches$branch, 64, 26)
  size <- min(3, 14 / sum(nodes$leaf))
  canvas(nodes, ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_segment(
      ggplot2::aes(y = .data$parent_y, xend = .data$parent_x, yend = .data$parent_y), branches,
      colour = grey
    ) +
    ggplot2::geom_segment(
      ggplot2::aes(xend = .data$x, yend = .data$parent_y), branches,
      colour = grey
    ) +
    ggplot2::geom_label(
      ggplot2::aes(y = .data$parent_y - 0.48, label = .data$text), branches,
      fill = "white", size = size, lineheight = 0.9, linewidth = 0
    ) +
    ggplot2::geom_label(
      ggplot2::aes(label = .data$text),
      fill = ifelse(nodes$leaf, "#DCEBF5", "white"), size = size, lineheight = 0.9
    ) +
    nu_panels(figure_data("nu_distribution", tree), size) +
    ggplot2::expand_limits(x = c(-0.55, max(nodes$x) + 0.55), y = max(nodes$y) + 0.2) +
    ggplot2::theme_void() +
    ggplot2::theme(
      legend.position = "bottom", plot.margin = ggplot2::margin(6, 6, 6, 6),
      plot.background = ggplot2::element_rect(fill = "white", colour = NA)
    ) +
    ggplot2::labs(caption = "Under each leaf: the percentage of its cases at each nu")
}

# A rule for reading and not for running, cut to `limit` characters in lines of `width`.
rule_label <- function(rules, limit, width) {
  lines <- strwrap(shortened(gsub("`", "", rules), limit), width, simplify = FALSE)
  vapply(lines, paste, "", collapse = "\n")
}

nu_panels <- function(bars, size) {
  values <- sort(unique(bars$nu))
  step <- panel$width / length(values)
  bars$place <- bars$x + (bars$nu - mean(values)) * step
  bars$top <- panel$floor + 0.85 * panel$height * bars$share
  ticks <- bars[(max(values) - bars$nu) %% ceiling(length(values) / 8) == 0, ]
  labelled <- bars[bars$share >= if (length(values) <= 8) 0.005 else 0.1, ]
  list(
    ggplot2::geom_rect(
      ggplot2::aes(
        xmin = .data$place - 0.4 * step, xmax = .data$place + 0.4 * step,
        ymin = panel$floor, ymax = .data$top, fill = .data$status
      ), bars,
      inherit.aes = FALSE
    ),
    ggplot2::geom_tile(
      ggplot2::aes(y = panel$floor + panel$height / 2), bars[!duplicated(bars$node), ],
      width = panel$width, height = panel$height, fill = NA, colour = grey, linewidth = 0.3
    ),
    ggplot2::geom_text(
      ggplot2::aes(.data$place, panel$floor, label = .data$nu), ticks,
      size = 0.9 * size, vjust = 1.5
    ),
    ggplot2::geom_text(
      ggplot2::aes(.data$place, .data$top, label = round(100 * .data$share)), labelled,
      size = 0.9 * size, vjust = -0.3
    ),
    ggplot2::scale_fill_manual(
      NULL,
      values = c(covered = blue, longer = vermilion, never = grey),
      labels = c(covered = "Settled within the length", longer = "Settled later", never = "Never")
    )
  )
}

blocks_figure <- function(tree) {
  data <- figure_data("subgroup_blocks", tree)
  if (!nrow(data)) {
    refuse("The chain selected no blocks, so no subgroup needs any.")
  }
  data$leaf <- in_order(
    sprintf("Node %d, n = %d\n%s", data$node, data$n, rule_label(data$rule, 130, 48))
  )
  data$block <- in_order(data$block)
  canvas(data, ggplot2::aes(.data$block, .data$leaf)) +
    ggplot2::geom_tile(ggplot2::aes(fill = .data$use), colour = "white", linewidth = 1) +
    ggplot2::geom_text(
      ggplot2::aes(label = ifelse(.data$n_needed > 0, .data$n_needed, "")),
      colour = ifelse(data$use == "whole", "white", "black")
    ) +
    ggplot2::scale_fill_manual(
      "Variables needed",
      values = c(whole = blue, split = "#B5D6EA", none = "#EEEEEE"),
      breaks = c("whole", "split", "none"), labels = c("All", "For a split", "None")
    ) +
    ggplot2::scale_x_discrete(
      "Block, in the chain's order",
      labels = shortened, guide = slant_if_long(shortened(levels(data$block)))
    ) +
    ggplot2::scale_y_discrete(NULL, limits = rev) +
    ggplot2::theme(
      axis.line = ggplot2::element_blank(), axis.ticks = ggplot2::element_blank(),
      legend.location = "plot"
    )
}
