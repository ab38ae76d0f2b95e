"""Reading what users pass: names, tables and arguments, with errors that name the fault."""
