//! Saved results as terminal tables, HTML and SVG.
