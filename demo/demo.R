# The main job in R: a chain of variable blocks and its subgroups, on the Wisconsin tumours.
# Run it from the repository's root, with `make demo`.

library(dvcstat)

tumours <- read.csv("data/wisconsin.csv", check.names = FALSE)

fit <- dvc_fit(diagnosis ~ ., tumours, seed = 0)
print(fit)
cat("\n")

tree <- avs_tree(fit)
print(tree)

figures <- list("demo-output/chain-r.png" = fit, "demo-output/tree-r.png" = tree)
dir.create("demo-output", showWarnings = FALSE)
for (path in names(figures)) {
  ggplot2::ggsave(path, ggplot2::autoplot(figures[[path]]), width = 7, height = 5, dpi = 150)
}
cat("\nFigures: ", toString(names(figures)), "\n", sep = "")
