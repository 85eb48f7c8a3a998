# R's half of languages.py, which runs it and reads the times that it prints.

library(dvcstat)

sizes <- list(small = list(c(100, 30), c(40, 20)), large = list(c(200, 20000), c(400, 50)))

features <- alist(
  "fit the chain" = dvc_fit(x, y, seed = 1),
  "fit the chain and get its tables" = dvc_fit(x, y, seed = 1)[c("chain", "variables", "oof")],
  "fit the chain to a weak signal" = dvc_fit(weak, y, seed = 1),
  "fit the chain to a data frame" = dvc_fit(y ~ ., frame, seed = 1),
  "predict all rows" = predict(fit, x, type = "prob"),
  "predict one row" = predict(fit, row, type = "prob"),
  "predict one row of a data frame" = predict(fit, frame_row, type = "prob"),
  "performance" = dvc_performance(fit),
  "AVS tree" = avs_tree(fit),
  "predict one row by AVS" = predict(avs, row, type = "prob"),
  "sequential rule" = sequential_rule(fit),
  "next block" = next_block(rule, x),
  "select by cost" = select_by_cost(risks, x[, 6:15], 1, 100),
  "selection scores" = selection_scores(fit$variables$selected, relevant),
  "regression tree" = regression_tree(x, as.integer(y)),
  "screen" = screen_features(x, y, seed = 1),
  "screener" = screener(x, y, k = 20, seed = 1),
  "power PCA" = predict(power_pca(x, y, n_components = 5), x),
  "span rotation" = predict(span_rotation(x), x),
  "stability" = dvc_stability(rivals$free, x, y, n_resamples = 4, seed = 1),
  "compare" = dvc_compare(rivals, x, y, cv = 2, n_repeats = 1, seed = 1),
  "Bayesian network" = sample_briefly(bayesian_mlp, few),
  "diffusion tree" = sample_briefly(diffusion_tree, few),
  "recipe" = sample_briefly(neal_zhang, few, recipe = "small"),
  "save and load" = dvc_load(dvc_save(fit, path))
)

sample_briefly <- function(fun, data, ...) {
  suppressWarnings(fun(data$x, data$y, n_chains = 2, n_draws = 20, n_warmup = 20, seed = 1, ...))
}

inputs <- function(wide, narrow) {
  data <- make_mixture(wide[1], wide[2], seed = 1)
  fit <- dvc_fit(data$x, data$y, seed = 1)
  frame <- data.frame(data$x, y = data$y)
  list2env(c(data, list(
    fit = fit, frame = frame, row = data$x[1, , drop = FALSE], frame_row = frame[1, ],
    avs = avs_tree(fit), rule = sequential_rule(fit), risks = predict(fit, data$x, type = "prob"),
    rivals = list(
      free = learner(dvc_fit, seed = 1), short = learner(dvc_fit, max_length = 1, seed = 1)
    ),
    weak = cbind(0.1 * data$x[, 1:10] + data$x[, 21:30], data$x[, -(1:30)]),
    few = make_mixture(narrow[1], narrow[2], seed = 1), path = tempfile()
  )))
}

milliseconds <- function(feature, env) {
  once <- function() {
    start <- Sys.time()
    eval(feature, env)
    1000 * as.numeric(Sys.time() - start, units = "secs")
  }
  first <- once()
  min(first, replicate(if (first < 100) 10 else 2, once()))
}

times <- lapply(names(sizes), function(size) {
  env <- do.call(inputs, sizes[[size]])
  data.frame(feature = names(features), size, R = vapply(features, milliseconds, 0, env))
})
write.csv(do.call(rbind, times), row.names = FALSE)
