test_that("the engine gives the fit of dvc_fit(), with case weights", {
  model <- parsnip::set_engine(dvc_chain(block_size = 10), "dvcstat", seed = 1)
  x <- as.data.frame(mixture$x)
  weights <- rep(1:2, 100)
  fit <- parsnip::fit_xy(model, x, mixture$y, case_weights = parsnip::importance_weights(weights))
  direct <- dvc_fit(x, mixture$y, weights = weights, block_size = 10, seed = 1)
  for (type in c("class", "prob")) {
    expect_equal(as.data.frame(predict(fit, x, type = type)), predict(direct, x, type = type))
  }
})

test_that("tune_grid() tunes the chain", {
  withr::local_seed(1)
  data <- data.frame(y = mixture$y, mixture$x)
  model <- parsnip::set_engine(dvc_chain(max_length = tune::tune()), "dvcstat", cv = 2)
  expect_identical(tune::extract_parameter_set_dials(model)$object[[1]]$range$lower, 1L)
  tuned <- tune::tune_grid(
    model, y ~ ., rsample::vfold_cv(data, 2),
    grid = data.frame(max_length = 1:2), metrics = yardstick::metric_set(yardstick::accuracy)
  )
  best <- tune::select_best(tuned, metric = "accuracy")
  expect_identical(best$max_length, 2L)
  expect_identical(rlang::eval_tidy(tune::finalize_model(model, best)$args$max_length), 2L)
})

test_that("an rsample object gives the folds", {
  folds <- withr::with_seed(1, rsample::vfold_cv(patients, 3))
  oof <- dvc_fit(patients[1], patients$status, cv = folds)$oof
  expect_identical(oof$row[oof$fold == 2], rsample::complement(folds$splits[[2]]))
  expect_refusal(dvc_fit(mixture$x, mixture$y, cv = folds), "made from 80 rows")
})
