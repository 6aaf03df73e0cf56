"""What export-to-sqlite and export-to-postgresql share. Documentation/db-export.md has the schema.

schema              the tables, views and indexes that every export has
events              the table of one event, from its format
export              turns the script's callbacks into batches of rows
database            what an export needs of a database, and the thread that talks to it
late_columns        keeps the rows of `samples` short
sqlite              a file, through Python's sqlite3
postgresql          a server, through psycopg
postgresql_copy     its rows, in COPY's formats
postgresql_replace  its earlier export, for --force
command             the arguments, the messages, and cleaning up after an early end
"""
