tiepoint_module(report
  USES tiepoint_export
  PRIVATE Boost::boost nlohmann_json::nlohmann_json ZLIB::ZLIB)
tiepoint_embed(report kReportPage page/page.html)
tiepoint_embed(report kReportStyle page/style.css)
tiepoint_embed(report kReportScript
  page/common.js page/viewport.js page/matrix.js page/graph.js page/model.js page/pair.js
  page/tables.js page/main.js)
