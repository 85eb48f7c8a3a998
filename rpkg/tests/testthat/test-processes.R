test_that("a saved fit predicts the same in a PSOCK worker", {
  path <- withr::local_tempfile(fileext = ".rds")
  saveRDS(mixture_tree, path)
  cluster <- parallel::makePSOCKcluster(1)
  withr::defer(parallel::stopCluster(cluster))
  parallel::clusterCall(cluster, eval, call("{", loading_call(), NULL))
  task <- bquote(predict(readRDS(.(path)), .(mixture$x), type = "prob"))
  expect_identical(parallel::clusterCall(cluster, eval, task)[[1]], eval(task))
})

test_that("forked workers fit and predict after their parent has", {
  skip_on_os("windows")
  fit_with <- function(seed) {
    predict(dvc_fit(mixture$x, mixture$y, seed = seed, n_jobs = 2), mixture$x, type = "prob")
  }
  expected <- fit_with(1)
  results <- parallel::mclapply(c(1, 1), fit_with, mc.cores = 2)
  expect_identical(results, list(expected, expected))
})

test_that("an interrupt stops a fit, and Python stays usable", {
  skip_on_os("windows")
  interrupt_once <- function(message) {
    if (is.null(shown)) tools::pskill(Sys.getpid(), tools::SIGINT)
    shown <<- conditionMessage(message)
    invokeRestart("muffleMessage")
  }
  shown <- NULL
  outcome <- tryCatch(
    withCallingHandlers(dvc_fit(mixture$x, mixture$y, verbose = TRUE), message = interrupt_once),
    interrupt = function(condition) "interrupted"
  )
  expect_identical(outcome, "interrupted")
  expect_no_match(shown, "100%")
  expect_identical(dvc_fit(mixture$x, mixture$y, seed = 1), mixture_fit)
})
