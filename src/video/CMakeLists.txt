tiepoint_module(video USES tiepoint_base tiepoint_image)
