test_that("selection_scores() counts from 1, and takes masks and names", {
  half <- data.frame(precision = 0.5, recall = 0.5, f1 = 0.5)
  expect_identical(selection_scores(c(TRUE, TRUE, FALSE), c(1, 3)), half)
  expect_identical(selection_scores(c(1, 1, 0), c(1, 3)), half)
  expect_identical(selection_scores(1:2, 2:3), half)
  expect_identical(selection_scores(c(a = TRUE, b = TRUE, c = FALSE), c("a", "c")), half)
  expect_identical(selection_scores("a", factor("a"))$f1, 1)
  expect_identical(selection_scores(integer(), 1)$f1, 0)
  expect_refusal(selection_scores(0:1, 1), "positions from 1")
  expect_refusal(selection_scores(c(TRUE, NA), 1), "missing value")
})

test_that("performance refers to the second level unless told otherwise", {
  sensitivity <- function(...) subset(dvc_performance(patient_fit, ...), metric == "sensitivity")
  held_out <- split(patient_fit$oof$predicted == patient_fit$oof$truth, patient_fit$oof$truth)
  expect_identical(as.character(sensitivity()$positive), "case")
  expect_equal(sensitivity()$estimate, mean(held_out$case))
  expect_equal(sensitivity(positive = "control")$estimate, mean(held_out$control))
})

test_that("stability is the same from a learner, a fit, or two worker processes", {
  run <- function(model, ...) {
    dvc_stability(model, mixture$x, mixture$y, n_resamples = 4, seed = 1, ...)
  }
  result <- run(learner(screener, k = 20, seed = 1))
  expect_identical(which(result$frequency == 1), mixture$relevant)
  expect_identical(run(screener(mixture$x, mixture$y, k = 20, seed = 1)), result)
  expect_identical(run(learner(screener, k = 20, seed = 1), n_jobs = 2), result)
  expect_identical(class(tidy(result)), "data.frame")
  expect_refusal(run(learner(dvc_fit, blok_size = 2)), "Did you mean block_size?")
  expect_refusal(run(mixture_tree), "learner()")
})

test_that("the chain is compared with models from R on the same folds", {
  guess <- function(x, y) {
    expect_identical(lapply(x[c("site", "stage")], levels), list(
      site = c("north", "south"), stage = c("low", "mid", "high")
    ))
    function(newdata) stats::runif(nrow(newdata))
  }
  models <- list(
    chain = learner(sequential_rule, fit = learner(dvc_fit, blocks = list(1:3, 4:7), cv = 2)),
    guess = guess, tree = parsnip::decision_tree(mode = "classification")
  )
  run <- function(models, ...) {
    dvc_compare(models, status ~ ., patients, cv = 3, n_repeats = 1, seed = 1, ...)
  }
  result <- run(models, reference = "guess")
  expect_identical(result$first, c("chain", "tree"))
  expect_true(all(result$score_first > 0.8 & result$score_second < 0.7))
  expect_identical(run(models[2:3])$score_first, result$score_second[1])
  expect_refusal(run(models, n_jobs = 2), "leave out n_jobs")
  expect_refusal(run(unname(models)), "a name of its own")
  broken <- list(guess = guess, broken = function(x, y) stop("no such column"))
  expect_error(run(broken), "no such column.*'broken'", class = "dvcstat_error")
})
