test_that("missing integers and logicals are missing, not data", {
  y <- c(0, 0, 0, 1, 1, 1, 1, 1)
  for (values in list(c(1:7, NA), c(y[-8] == 1, NA))) {
    expect_identical(probe(data.frame(values), y)$frame$n[1], 7L)
    expect_identical(probe(cbind(values), y)$frame$n[1], 7L)
  }
  expect_identical(probe(data.frame(a = c(letters[y[-8] + 1], NA)), y)$frame$n[1], 7L)
})

test_that("columns that cannot be predictors are named", {
  with_column <- function(column) probe(list2DF(list(age = 1:20, odd = column)))
  expect_refusal(with_column(paste0(1:20, ",5")), "'odd' is text but looks like numbers")
  expect_refusal(with_column(paste0("patient", 1:20)), "'odd' looks like an identifier")
  expect_refusal(with_column(as.Date("2020-03-01") + 0:19), "'odd' holds dates")
  expect_refusal(with_column(as.POSIXct("2020-03-01") + 0:19), "'odd' holds dates")
  expect_refusal(with_column(as.difftime(1:20, units = "days")), "'odd' holds values of class diff")
  expect_refusal(with_column(as.list(1:20)), "'odd' holds values of class list")
  expect_refusal(with_column(log(0:19)), "x contains infinity in column 'odd'")
  expect_refusal(probe(cbind(1:20, log(0:19))), "infinity in column 'V2'")
  expect_refusal(probe(matrix(as.character(1:40), 20)), "looks like numbers")
})

test_that("duplicate names and infinite values are refused in every form of table", {
  twice <- cbind(a = 1:20, a = 20:1)
  for (x in list(twice, as.data.frame(twice), Matrix::Matrix(twice, sparse = TRUE))) {
    expect_refusal(probe(x), "duplicate column names: 'a'")
  }
  expect_refusal(regression_tree(y ~ ., cbind(twice, y = 1)), "duplicate column names: 'a'")
  expect_refusal(probe(Matrix::Matrix(cbind(a = c(Inf, 0, 0)), sparse = TRUE)), "column 'a'")
})

test_that("matrix columns, tibbles and pattern matrices are read as numbers", {
  x <- data.frame(a = 1:20)
  x$scaled <- scale(sin(1:20))
  x$pair <- cbind(u = cos(1:20), v = tan(1:20))
  expect_identical(colnames(required_variables(probe(x), x)), c("a", "scaled", "pair.u", "pair.v"))
  expect_identical(probe(tibble::as_tibble(patients))$frame, probe(patients)$frame)
  pattern <- Matrix::sparseMatrix(1:10, rep(1:2, 5), dims = c(20, 2))
  expect_identical(probe(pattern)$frame, probe(as.matrix(pattern))$frame)
})

test_that("bad labels are refused in R's terms", {
  fit <- function(y, ...) dvc_fit(patients[1:3], y, ...)
  status <- as.character(patients$status)
  expect_refusal(fit(replace(status, 3, NA)), "missing or blank in 1 row(s), first in row 3.")
  expect_refusal(fit(addNA(factor(replace(status, 3, NA)))), "first in row 3.")
  expect_refusal(fit(replace(status, 5, " ")), "first in row 5.")
  expect_refusal(fit(replace(status, 1, "case ")), "differ only by spaces")
  expect_refusal(fit(patients$`0_x`), "This is a classifier")
  expect_refusal(fit(factor(rep("case", 80), c("control", "case"))), "only one class, 'case'")
  expect_refusal(fit(status[-1]), "each of the 80 rows of x, but has 79")
  expect_refusal(fit(patients[1:2]), "y must be a vector")
  expect_refusal(dvc_fit(patients[1:3]), "y is needed")
  expect_refusal(fit(status, weights = rep(-1, 80)), "weights must be finite and not negative")
  expect_refusal(fit(status, groups = c(NA, 2:80)), "groups is missing")
  expect_refusal(fit(status, sample_weight = 1), "it is called weights")
  expect_refusal(fit(status, subset = visits > 2), "Unknown argument 'subset'")
  expect_refusal(fit(status, seed = -1), "seed must be a whole number")
  expect_refusal(fit(status, class_weight = "even"), "must be NULL, 'balanced'")
})

test_that("logical, numeric, text, ordered and one-column outcomes all give classes", {
  ill <- patients$status == "case"
  for (y in list(ill, 8 + 2 * ill, c("X", "None")[ill + 1], ordered(ill), data.frame(ill))) {
    predicted <- predict(dvc_fit(patients[1], y), patients)$.pred_class
    expect_identical(predicted[0], unname(factor(unlist(y))[0]))
    expect_gt(mean(predicted == unlist(y)), 0.8)
  }
})

test_that("Python's warnings and errors are R conditions that keep users' words", {
  tree <- probe(data.frame(X = rep(c("None", "True"), 10)), rep(0:1, 10))
  expect_warning(
    predict(tree, data.frame(X = "nan")), "Column 'X' has the level 'nan'.*'None', 'True'",
    class = "dvcstat_warning"
  )
  error <- expect_refusal(predict(tree, data.frame(b = 1)), "newdata lacks the needed column 'X'")
  expect_identical(error$type, "ValueError")
})

test_that("names in another encoding are the same names", {
  name <- "gr\u00f6\u00dfe"
  x <- stats::setNames(data.frame(1:20), iconv(name, "UTF-8", "latin1"))
  tree <- probe(x)
  expect_identical(names(tree$variable_importance), name)
  expect_identical(predict(tree, stats::setNames(x, name)), predict(tree, x))
})

test_that("a model trained without names takes new columns by position", {
  tree <- probe(cbind(0, 1:20))
  expect_equal(predict(tree, data.frame(b = 0, a = 7))$.pred, predict(tree, cbind(0, 7))$.pred)
  expect_refusal(predict(tree, cbind(7)), "regression_tree() is expecting 2")
})
