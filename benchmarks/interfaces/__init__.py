"""Each feature through the page, the API and the command line, in libraries of several sizes."""
