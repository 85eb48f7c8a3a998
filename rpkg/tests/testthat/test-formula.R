predictors <- function(formula, data = patients, ...) {
  colnames(regression_tree(formula, data, ..., xval = 0)$training$x)
}

test_that("the dot expands at 20,000 columns, and so does a formula that lists thousands", {
  wide <- data.frame(id = paste0("p", 1:12), y = 1:12, matrix(0:1, 12, 20000))
  expect_identical(predictors(y ~ . - id, wide), names(wide)[-(1:2)])
  terms <- names(wide)[3:3000]
  expect_identical(predictors(stats::reformulate(terms, "y"), wide), terms)
})

test_that("terms are added and removed in order, under their own names", {
  expect_identical(predictors(visits ~ `a;b` + `HLA-A` + 0), c("a;b", "HLA-A"))
  expect_identical(
    predictors(log(visits + 1) ~ . - (site + stage + status) - smoker + sqrt(`a;b`) + site),
    c("HLA-A", "0_x", "a;b", "site", "sqrt(`a;b`)")
  )
})

test_that("a column name is never run as code", {
  data <- stats::setNames(data.frame(1:30, 1:30), c("y", "stop('run')"))
  expect_identical(predictors(y ~ ., data), "stop('run')")
})

test_that("weights and groups may be columns, which the dot leaves out", {
  data <- data.frame(y = mtcars$mpg, wt = mtcars$wt, w = mtcars$gear)
  expect_identical(predictors(y ~ ., data, weights = w), "wt")
  expect_identical(predictors(y ~ ., data, weights = "w"), "wt")
  expect_identical(predictors(y ~ ., data, weights = data$w), "wt")
  expect_identical(predictors(y ~ ., data, weights = 1 / w), c("wt", "w"))
  expect_identical(regression_tree(y ~ ., data, weights = w)$frame$wt[1], sum(data$w))

  mice <- cbind(patients[c(1, 8)], mouse = paste(patients$status, rep(1:10, each = 8)))
  fit <- dvc_fit(mice, status ~ ., groups = factor(mouse))
  expect_identical(fit$variables$variable, "HLA-A")
  expect_true(all(tapply(fit$oof$fold, mice$mouse[fit$oof$row], stats::sd) == 0))
})

test_that("derived terms use the training rows' constants and the new rows' values", {
  tree <- regression_tree(mpg ~ scale(wt) + poly(hp, 2), mtcars, minsplit = 4)
  expect_equal(predict(tree, mtcars[1:3, c("hp", "wt")])$.pred, predict(tree, mtcars)$.pred[1:3])

  dose <- 1:30
  tree <- regression_tree(sqrt(dose) ~ log(dose))
  expect_equal(nrow(predict(tree, data.frame(dose = 2))), 1)
  expect_refusal(predict(tree, data.frame(other = 1:30)), "lacks the needed column 'log(dose)'")
})

test_that("a saved fit keeps a formula's constants, but nothing else from around it", {
  fit_locally <- function(shift) {
    cars <- cbind(mtcars, owner = "confidential")
    regression_tree(mpg ~ log(wt + shift), cars, keep_data = FALSE)
  }
  saved <- serialize(fit_locally(3), NULL)
  expect_length(grepRaw("confidential", saved), 0)
  expect_gt(stats::cor(predict(unserialize(saved), mtcars)$.pred, mtcars$mpg), 0.7)
})

test_that("formulas that cannot be honoured say why", {
  expect_refusal(predictors(visits ~ smoker * site), "'smoker * site'")
  expect_refusal(predictors(visits ~ . - id), "removes 'id'")
  expect_refusal(predictors(visits ~ smokes), "'smokes'")
  expect_refusal(predictors(visits ~ visits + site), "also among the predictors")
  expect_refusal(predictors(visits ~ 1), "0 feature")
  expect_refusal(regression_tree(visits ~ .), "needs data")
})
