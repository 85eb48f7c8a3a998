test_that("the network ranks the relevant variable first, and NULL means no hidden layer", {
  fit <- bayesian_mlp(patients[1:3], patients$status, hidden = NULL, n_chains = 4, seed = 1)
  expect_identical(fit$relevance$variable[which.max(fit$relevance$relevance)], "HLA-A")
  expect_length(ask(fit, "layers_"), 1)
  expect_gt(mean(predict(fit, patients)$.pred_class == patients$status), 0.8)
  expect_true(glance(fit)$agree)
  expect_draws(fit)
})

test_that("chains that disagree give a warning in R", {
  warning <- expect_warning(
    bayesian_mlp(status ~ ., patients, hidden = 3, n_draws = 8, n_warmup = 1, seed = 1),
    class = "dvcstat_warning"
  )
  expect_identical(warning$type, "ConvergenceWarning")
})

test_that("the diffusion tree numbers its cases from 1, the unlabelled ones last", {
  fit <- suppressWarnings(diffusion_tree(
    Species ~ ., iris[seq(1, 150, 5), ],
    unlabelled = iris[c(2, 102), 4:1], n_draws = 20, n_warmup = 20, seed = 1
  ))
  expect_identical(fit$cases$case, 1:32)
  expect_identical(fit$cases$label, iris$Species[c(seq(1, 150, 5), NA, NA)])
  expect_identical(fit$cases$predicted[31], iris$Species[2])
  expect_identical(dim(divergence_times(fit)), c(32L, 32L))
  expect_identical(predict(fit, iris[3, ])$.pred_class, iris$Species[3])
  expect_draws(fit)
})

test_that("a recipe keeps the variable that matters", {
  fit <- suppressWarnings(neal_zhang(
    patients[1:3], patients$status,
    recipe = "small", n_relevant = 1, n_chains = 2, n_draws = 20, n_warmup = 20, seed = 1
  ))
  expect_identical(selected_variables(fit), "HLA-A")
  expect_gt(mean(predict(fit, patients[1])$.pred_class == patients$status), 0.8)
})
