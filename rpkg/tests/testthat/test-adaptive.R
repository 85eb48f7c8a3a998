test_that("the mixture has two subgroups, and their rules are R code", {
  subgroups <- mixture_tree$subgroups
  expect_identical(sort(subgroups$length), 1:2)
  expect_identical(as.data.frame(mixture_tree), subgroups)
  expect_identical(glance(mixture_tree), mixture_tree$savings)
  expect_named(mixture_tree$cptable, c("CP", "nsplit", "rel_error", "xerror", "xstd"))
  cases <- augment(mixture_tree, mixture$x)
  expect_identical(eval(str2lang(subgroups$rule[1]), cases), cases$.subgroup == subgroups$node[1])
  expect_identical(cases$.length, subgroups$length[match(cases$.subgroup, subgroups$node)])
  expect_identical(cases$.pred_class, mixture$y)
  expect_identical(compare_subgroups(mixture_tree, mixture$x, mixture$y)$n, subgroups$n)
  expect_identical(prune(mixture_tree, 1)$subgroups$rule, "TRUE")
})

test_that("blanking what a case does not need changes nothing", {
  for (model in list(mixture_tree, sequential_rule(mixture_fit))) {
    needed <- required_variables(model, mixture$x)
    expect_identical(colnames(needed), colnames(mixture$x))
    expect_equal(predict(model, mixture$x, "cost")$.cost, rowSums(needed))
    blanked <- replace(mixture$x, !needed, NA)
    expect_equal(predict(model, blanked, "prob"), predict(model, mixture$x, "prob"))
  }
})

test_that("without kept data the training rows must be passed, in their order", {
  fit <- dvc_fit(mixture$x, mixture$y, seed = 1, keep_data = FALSE)
  expect_null(fit$training)
  expect_refusal(avs_tree(fit), "pass x and y")
  expect_identical(avs_tree(fit, mixture$x, mixture$y)$subgroups, mixture_tree$subgroups)
  expect_refusal(avs_tree(fit, mixture$x[200:1, ], mixture$y[200:1]), "x and y are not the rows")
  expect_refusal(avs_tree(mixture_tree), "fit must be a model from dvc_fit()")
})

test_that("kept columns with factors and missing values are the chain's own rows", {
  expect_identical(sum(avs_tree(patient_fit)$subgroups$n), 80L)
})

test_that("next_block() decides some cases and sends the others on", {
  rule <- sequential_rule(mixture_fit)
  first <- which(mixture_fit$variables$position == 1)
  result <- next_block(rule, mixture$x[, first])
  decided <- result$status == "decided"
  expect_setequal(result$status, c("decided", "measure"))
  expect_identical(result$decision, replace(mixture$y, !decided, NA))
  expect_identical(result$next_block, ifelse(decided, NA, mixture_fit$chain$block[2]))
})

test_that("select_by_cost() takes a cheap proxy only when errors are cheap", {
  withr::local_seed(1)
  x <- data.frame(biopsy = rnorm(300), age = rnorm(300))
  x$blood <- x$biopsy + rnorm(300, sd = 0.4)
  risks <- stats::plogis(8 * x$biopsy)
  costs <- c(blood = 1, age = 1, biopsy = 20)
  cheap <- select_by_cost(risks, x, costs, 100)
  expect_identical(cheap$variables, "blood")
  expect_identical(cheap$frontier$variables[[1]], character())
  expect_identical(glance(cheap)$cost, 1)
  expect_contains(select_by_cost(risks, x, costs, 2000)$variables, "biopsy")
})

test_that("select_by_cost() matches error costs by class, and never offers the outcome", {
  penalties <- matrix(c(0, 90, 10, 0), 2, dimnames = rep(list(c("control", "case")), 2))
  choose <- function(error_cost) select_by_cost(patient_fit, patients, 0.1, error_cost)$frontier
  expect_identical(choose(penalties[2:1, ]), choose(unname(penalties)))
  expect_false("status" %in% unlist(choose(100)$variables))
})
