from reportgen.render.blocks.markdown import inline

__all__ = ["inline"]
