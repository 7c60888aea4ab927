"""Files of any readable format, as exchanges."""
