"""The HTTP layer around Gradio: authentication, authorization, media, downloads, the API and the raters' routes."""
