"""What people read: web pages, Gradescope's results and JUnit XML. All are made from `Results` alone.

Only the teacher's pages show everything. Whatever may reach a student is made from `feedback.py`, which is the one
place where hidden tests lose their details.
"""
