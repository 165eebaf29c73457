"""The page of `textattack-cf serve`. Only `page` and `server` need the extra `app`."""
