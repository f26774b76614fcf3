"""Maps and widgets that pages share; the only package that imports Streamlit."""
