tiepoint_module(multiview USES tiepoint_geometry PRIVATE Boost::boost OpenMP::OpenMP_CXX)
target_compile_options(tiepoint_multiview PRIVATE -ffp-contract=fast)
