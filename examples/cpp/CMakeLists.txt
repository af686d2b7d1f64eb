# This builds within Weir's tree, and by itself against an installed Weir.
if(NOT TARGET Weir::api)
  cmake_minimum_required(VERSION 3.25)
  project(WeirExamples LANGUAGES CXX)
  find_package(Weir REQUIRED)
endif()

weir_add_library(card_fraud card_fraud.cc)
weir_add_library(record_sales record_sales.cc)
