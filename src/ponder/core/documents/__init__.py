"""The document model: blocks, mathematics and pictures, which `render` writes in each format."""
