from reportgen.cli import program

program()
