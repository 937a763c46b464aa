import nbformat
from nbclient import NotebookClient

from support.commands import ROOT


def test_the_students_notebook_trains_translates_and_draws_attention(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "student.ipynb", 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "20 of 20 are right" in "".join(output.get("text", "") for output in outputs)
    assert outputs[-1]["data"]["text/html"].count("<td") == 25
