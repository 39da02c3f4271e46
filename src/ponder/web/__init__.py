"""The workbench: a page and its JSON API. The server only routes; worker processes do the reasoning."""
