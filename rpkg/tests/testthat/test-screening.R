test_that("the rank test's p-value is that of wilcox.test()", {
  cases <- patients[1:24, c(1:3, 8)]
  result <- screen_features(status ~ ., cases, tests = "rank", adjust = "BH")
  expected <- vapply(cases[1:3], function(x) stats::wilcox.test(x ~ cases$status)$p.value, 0)
  expect_equal(result$p_rank, unname(expected))
  expect_equal(result$p_adjusted, stats::p.adjust(result$p_rank, "BH"))
  expect_identical(result$variable[result$selected], "HLA-A")
})

test_that("sparse input, strata and a level per test reach the screen", {
  expected <- screen_features(mixture$x, mixture$y, k = 20)
  sparse <- Matrix::Matrix(mixture$x, sparse = TRUE)
  expect_equal(screen_features(sparse, mixture$y, k = 20), expected)
  expect_identical(which(expected$selected), mixture$relevant)
  expect_draws(expected)

  result <- screen_features(
    status ~ ., patients,
    strata = stage, tests = c("rank", "runs"), alpha = c(runs = 0, rank = 1)
  )
  expect_identical(result$variable, names(patients)[1:6])
  expect_true(all(result$selected))
})

test_that("a screener gives the kept columns of new data, factors as factors", {
  fit <- screener(patients[c(1:3, 7)], patients$status, k = 2)
  expect_identical(predict(fit, rev(patients)), patients[c("HLA-A", "stage")])
  expect_identical(selected_variables(fit), c("HLA-A", "stage"))
  expect_output(print(fit), "keeps 2 of 4")
  expect_draws(fit)
})

test_that("without classes, power_pca() is prcomp()", {
  fit <- power_pca(~ . - Species, iris, n_components = 2)
  peer <- stats::prcomp(iris[1:4], scale. = TRUE)
  expect_equal(fit$components$share, peer$sdev[1:2]^2 / 4)
  expect_equal(abs(diag(stats::cor(predict(fit, iris), peer$x[, 1:2]))), c(1, 1))
  expect_false(all(power_pca(Species ~ ., iris)$powers$power == 1))
})

test_that("span_rotation() keeps distances", {
  x <- mixture$x[1:5, ]
  rotated <- predict(span_rotation(x), x)
  expect_named(rotated, c(paste0("axis", 1:5), "distance"))
  expect_equal(c(stats::dist(rotated)), c(stats::dist(x)))
})
