patients <- function(n = 300) {
  withr::local_seed(1)
  doses <- c("2", "5", "10", "100")
  data <- data.frame(
    age = rnorm(n, 50, 10),
    site = factor(sample(c("arm", "leg", "hip"), n, TRUE), c("leg", "unused", "arm", "hip")),
    dose = factor(sample(doses, n, TRUE), doses, ordered = TRUE),
    smoker = runif(n) < 0.4,
    `HLA-A` = rnorm(n),
    check.names = FALSE
  )
  data$weight <- data$age + rnorm(n, 20, 5)
  data$score <- data$age / 10 + 2 * (data$site == "arm") + as.integer(data$dose) +
    2 * data$smoker + data$`HLA-A` + rnorm(n)
  data
}

# Ours and rpart's, from one seed.
both_fits <- function(formula, data, ...) {
  ours <- withr::with_seed(2, as_rpart(regression_tree(formula, data = data, ...)))
  theirs <- withr::with_seed(2, rpart::rpart(formula, data, model = TRUE, y = TRUE, ...))
  list(ours = ours, theirs = theirs)
}

expect_same_fit <- function(ours, theirs, newdata) {
  for (part in c("frame", "where", "splits", "csplit", "cptable", "variable.importance", "y")) {
    testthat::expect_equal(ours[[part]], theirs[[part]], tolerance = 1e-9, label = part)
  }
  testthat::expect_equal(predict(ours, newdata), predict(theirs, newdata))
  testthat::expect_equal(capture.output(print(ours)), capture.output(print(theirs)))
}

test_that("the object is rpart's, with factors, missing values and dropped rows", {
  data <- patients()
  data$age[1:30] <- NA
  data$site[25:40] <- NA
  data$score[c(3, 50)] <- NA
  fits <- both_fits(score ~ ., data)
  expect_same_fit(fits$ours, fits$theirs, data)
  expect_same_fit(prune(fits$ours, cp = 0.05), prune(fits$theirs, cp = 0.05), data)
  expect_equal(fits$ours$control, fits$theirs$control)
  expect_equal(predict(fits$ours), predict(fits$theirs))
  expect_equal(residuals(fits$ours), residuals(fits$theirs))
  for (report in list(summary, rpart::printcp)) {
    fits$ours$call <- fits$theirs$call
    expect_equal(capture.output(report(fits$ours)), capture.output(report(fits$theirs)))
  }
})

test_that("controls and weights carry over", {
  data <- patients()
  data$age[1:30] <- NA
  w <- rep(1:3, 100)
  ours <- regression_tree(score ~ ., data, weights = w, minbucket = 12, usesurrogate = 0, xval = 0)
  theirs <- rpart::rpart(score ~ ., data, weights = w, minbucket = 12, usesurrogate = 0, xval = 0)
  expect_same_fit(as_rpart(ours), theirs, data)
  expect_equal(as_rpart(ours)$control, theirs$control)
  expect_equal(stats::model.weights(as_rpart(ours)$model), w)
})

test_that("rpart's plots, rpart.plot and partykit accept it", {
  skip_if_not_installed("rpart.plot")
  skip_if_not_installed("partykit")
  withr::local_pdf(NULL)
  data <- patients()
  fits <- both_fits(score ~ ., data)
  expect_no_warning({
    rpart::plotcp(fits$ours)
    plot(fits$ours)
    text(fits$ours, use.n = TRUE)
  })
  labels <- lapply(fits, function(fit) expect_no_warning(rpart.plot::rpart.plot(fit))$labs)
  expect_equal(labels$ours, labels$theirs)
  party <- partykit::as.party(fits$ours)
  expect_equal(predict(party), predict(fits$theirs), ignore_attr = TRUE)
  expect_equal(predict(party, data), predict(fits$theirs, data))
})

test_that("a tree with no split, or without its data, still predicts", {
  data <- patients()
  stump <- both_fits(score ~ ., data, cp = 0.9)
  expect_same_fit(stump$ours, stump$theirs, data)
  tree <- regression_tree(score ~ ., data, keep_data = FALSE)
  expect_null(as_rpart(tree)$model)
  expect_equal(unname(predict(as_rpart(tree), data)), predict(tree, data)$.pred)
})

test_that("derived terms and text columns are read from new data as in training", {
  data <- patients()
  data$site <- paste0(data$site, " ")
  tree <- regression_tree(score ~ log(age) + scale(weight) + poly(`HLA-A`, 2) + site, data)
  expect_equal(unname(predict(as_rpart(tree), data[1:40, ])), predict(tree, data[1:40, ])$.pred)
})

test_that("a wide or sparse matrix converts", {
  skip_if_not_installed("Matrix")
  withr::local_seed(1)
  x <- Matrix::rsparsematrix(60, 20000, 0.3, dimnames = list(NULL, paste0("g", 1:20000)))
  tree <- regression_tree(x, x[, 7] + rnorm(60, sd = 0.1), xval = 0)
  fit <- as_rpart(tree)
  expect_lt(ncol(fit$model), 100)
  newdata <- as.data.frame(as.matrix(x[, names(fit$ordered)]))
  expect_equal(unname(predict(fit, newdata)), predict(tree, x)$.pred)
})

test_that("an AVS tree becomes a tree of its nu-numbers", {
  skip_if_not_installed("partykit")
  withr::local_seed(1)
  train <- make_mixture(400, 30)
  tree <- avs_tree(dvc_fit(train$x, train$y))
  fit <- as_rpart(tree)
  nodes <- as.integer(rownames(fit$frame))[fit$where]
  expect_gt(nrow(tree$subgroups), 1)
  expect_equal(as.vector(table(nodes)[as.character(tree$subgroups$node)]), tree$subgroups$n)
  expect_equal(unname(predict(fit, as.data.frame(train$x))), ave(tree$nu, nodes))
  expect_equal(partykit::width(partykit::as.party(fit)), nrow(tree$subgroups))
})

test_that("other objects and unknown arguments are refused", {
  expect_error(as_rpart(lm(dist ~ speed, cars)), "regression_tree\\(\\) or avs_tree\\(\\)")
  expect_error(as_rpart(regression_tree(dist ~ speed, cars), cp = 1), "Unknown argument 'cp'")
})
