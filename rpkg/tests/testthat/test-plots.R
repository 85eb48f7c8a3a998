test_that("the chain's figure shows the chain's table", {
  figure <- expect_draws(mixture_fit, loss = "log_loss")
  expect_equal(figure$data$loss[-1], mixture_fit$chain$cv_log_loss)
  expect_identical(ggplot2::get_labs(figure)$y, "Cross-validated log loss")
})

test_that("every figure of a chain draws, with two classes and with more", {
  for (type in c("correlation", "effects", "roc", "calibration", "cost")) {
    expect_draws(mixture_fit, type)
    expect_draws(patient_fit, type)
  }
})

test_that("the correlation map holds the correlations", {
  data <- ggplot2::autoplot(mixture_fit, "correlation")$data
  names <- data$variable[data$column == 1]
  expected <- stats::cor(mixture$x[, names])[cbind(data$row, data$column)]
  expect_equal(data$correlation, expected)
})

test_that("the adaptive figures draw, for one leaf too", {
  for (type in c("tree", "blocks", "cost")) {
    expect_draws(mixture_tree, type)
    expect_draws(prune(mixture_tree, 1), type)
  }
  expect_draws(sequential_rule(mixture_fit))
  expect_draws(select_by_cost(patient_fit, patients, 1, 100))
})

test_that("a chain that found nothing has a curve, and says why it has no effects", {
  fit <- dvc_fit(cbind(flat = rep(1, 80)), patients$status)
  expect_draws(fit)
  expect_draws(avs_tree(fit))
  expect_refusal(plot(fit, "effects"), "nothing to draw")
})

test_that("tables of results draw", {
  expect_draws(dvc_stability(screener, status ~ ., patients, n_resamples = 4))
  models <- list(a = function(x, y) function(new) stats::plogis(new[[1]] - 1.5), b = dvc_fit)
  expect_draws(dvc_compare(models, patients[1], patients$status, cv = 2, n_repeats = 1))
})

test_that("long names lose their middle", {
  names <- paste0(strrep("protein ", 9), 1:2)
  expect_identical(shortened(c("a\nb", names), 20), c("a b", paste0("protein pr...otein ", 1:2)))
})
