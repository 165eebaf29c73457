"""The web page of `textattack-cf serve`. Only `server` needs the extra `app`.

`server` routes each request to a method of `page.Page`. That uses `workbench` for the models,
`rows` for the input, `decisions` for what the user has accepted, and `views` for the HTML. The
browser's side is in static/.
"""
