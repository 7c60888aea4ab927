import os

from inspector.proxy.env_files import model_base_urls, read_env_files


def test_files_are_read_nearest_first_and_templates_never(tmp_path, monkeypatch):
    read = ["x/named.env", "app/.env", ".env", "app/.env.local", "app/conf/a.env", "work/.env"]
    for name in (*read, "app/main.py", "app/.env.example", "app/other/b.env"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"FILE={name}\nEMPTY=\n")
    monkeypatch.chdir(tmp_path / "work")
    command = ["node", f"--env-file={tmp_path}/x/named.env", f"{tmp_path}/app/main.py", "p" * 5000]
    assert [each["FILE"] for each in read_env_files(command)] == [
        *("x/named.env", ".env", "app/.env", "app/.env.local", "app/conf/a.env", "work/.env")
    ]


def test_utf16_is_read_and_bad_lines_and_pipes_are_left_alone(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("export A='1'\nnot a line\nB=\n", encoding="utf-16")
    (tmp_path / ".env.binary").write_bytes(b"A=\xff\xff")
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / ".env.pipe")
    assert (read_env_files(["run"]), caplog.records) == ([{"A": "1"}], [])


def test_only_variables_named_like_a_models_address_count():
    first = {"OLLAMA_HOST": " http://a.test ", "BASE_URL": "http://b.test/v1/"}
    second = {"API_BASE": "http://c.test", "DATABASE_URL": "http://d.test/v1", "LLM_URL": "no URL"}
    second |= {"OPENAI_DOCS": "http://e.test", "AI_ENDPOINT": "http://a.test"}
    assert model_base_urls([first, second]) == ("http://a.test", "http://b.test/v1/")
