weir_library(cli)
target_link_libraries(weir_cli PUBLIC weir_api weir_coordinator weir_worker PRIVATE CLI11::CLI11 PkgConfig::libedit OpenSSL::Crypto)

add_executable(weir main.cc)
target_link_libraries(weir PRIVATE weir_cli)
set_source_files_properties(command_line.cc daemon/coordinator_command.cc PROPERTIES COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")
