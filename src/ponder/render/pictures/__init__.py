"""Every drawing is SVG text; a `Picture` turns that one description into files and notebook displays."""

from ponder.render.pictures.picture import Picture
from ponder.render.pictures.svg import FONT, Markup, document, element, shortened, text, text_width

__all__ = ["FONT", "Markup", "Picture", "document", "element", "shortened", "text", "text_width"]
