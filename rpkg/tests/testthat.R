library(testthat)
library(dvcstat)

test_check("dvcstat")
