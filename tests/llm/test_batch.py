import json
from dataclasses import replace

import pytest

from lib.ensemble.space import Space
from lib.llm import RepliesAwaited, Request, ask_in_groups, open_llm
from lib.llm.batch import prompt_name
from lib.proposers.advice import Adviser, Question
from lib.proposers.portfolio import shipped_supports
from lib.proposers.prompts import Prompter

ASK = Request("Name a colour.", system="Be brief.", temperature=1.0, seed=7)


def model(folder, name="large"):
    return open_llm({"backend": "batch", "model": name, "folder": str(folder)})


def pending(folder):
    listed = [json.loads(line)["custom_id"] for line in (folder / "prompts.jsonl").read_text().splitlines()]
    assert listed == sorted(file.stem for file in (folder / "prompts").iterdir())
    return set(listed)


def save(folder, request, text, encoding="utf-8"):
    (folder / "replies").mkdir(exist_ok=True)
    (folder / "replies" / f"{prompt_name(request)}.txt").write_bytes(text.encode(encoding))


def output_line(request, text, status=200, finish="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
    body = {"choices": [choice], "usage": {"prompt_tokens": 22, "completion_tokens": 2}}
    response = {"status_code": status, "request_id": "req_1", "body": body}
    return json.dumps({"id": "batch_req_1", "custom_id": prompt_name(request), "response": response}) + "\n"


def test_the_name_of_a_prompt_never_changes():
    assert prompt_name(ASK) == "e76315666b3d"
    assert prompt_name(replace(ASK, temperature=1, max_tokens=9, schema={})) == prompt_name(ASK)
    others = [{"seed": 8}, {"system": None}, {"prompt": "Name a fruit."}, {"temperature": 0.5}]
    assert len({prompt_name(replace(ASK, **change)) for change in [{}, *others]}) == 5


def test_one_run_writes_the_prompts_of_every_group(tmp_path):
    groups = [[replace(ASK, seed=seed) for seed in seeds] for seeds in ([1, 2], [2, 3], [7])]
    with pytest.raises(RepliesAwaited, match=f"large: 4.*{tmp_path / 'prompts'}.*{tmp_path / 'replies'}"):
        ask_in_groups(model(tmp_path).ask, groups)
    assert len(pending(tmp_path)) == 4
    assert (tmp_path / "prompts" / f"{prompt_name(ASK)}.txt").read_text() == "Be brief.\n\nName a colour.\n"
    line = json.loads((tmp_path / "prompts.jsonl").read_text().splitlines()[0])
    assert (line["method"], line["url"], line["body"]["model"]) == ("POST", "/v1/chat/completions", "large")
    assert [turn["content"] for turn in line["body"]["messages"]] == ["Be brief.", "Name a colour."]


def test_a_half_answered_folder_loses_nothing(tmp_path):
    requests = [replace(ASK, seed=seed) for seed in range(5)]
    with pytest.raises(RepliesAwaited):
        model(tmp_path).ask(requests)
    save(tmp_path, requests[0], "red")
    save(tmp_path, requests[1], "\n")
    (tmp_path / "replies" / "answer.txt").write_text("green")
    (tmp_path / "replies" / "output.jsonl").write_text(
        output_line(requests[2], "bl", finish="length")
        + output_line(requests[3], "", status=500)
        + json.dumps({"custom_id": prompt_name(requests[4]), "response": None, "error": {"code": "expired"}})
    )
    saved = {file: file.read_bytes() for file in (tmp_path / "replies").iterdir()}
    with pytest.raises(RepliesAwaited, match=r"large: 3.*named after no prompt: answer\.txt"):
        model(tmp_path).ask(requests)
    assert pending(tmp_path) == {prompt_name(requests[index]) for index in (1, 3, 4)}
    assert saved == {file: file.read_bytes() for file in (tmp_path / "replies").iterdir()}
    for index in (1, 3, 4):
        save(tmp_path, requests[index], str(index))
    replies = model(tmp_path).ask(requests)
    assert [reply.text for reply in replies] == ["red", "1", "bl", "3", "4"]
    assert replies[2].cut_short and replies[2].prompt_tokens == 22
    assert not pending(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pasted_advice_is_read_whole_and_an_invalid_reply_is_asked_again(tmp_path, encoding):
    space, example = Space.named("tuned"), shipped_supports()[0]
    questions = [Question("table", example.metadata, [], space, seed) for seed in range(2)]

    def adviser():
        return Adviser(model(tmp_path), Prompter(reasoning_characters=10))

    save(tmp_path, adviser().request(questions[0]), "I cannot say.", encoding)
    with pytest.raises(RepliesAwaited):
        adviser().advise(questions)
    awaited = [adviser().request(questions[0], draw=1), adviser().request(questions[1])]
    assert pending(tmp_path) == set(map(prompt_name, awaited))
    rows = [{"family": config.family, **config.values} for config in example.configs]
    reasons = "Trees suit it — {mostly}.\n" * 200
    text = f'Sure!\n```json\n{{"reasoning": "{reasons}",\n"models": {json.dumps(rows)}}}\n```\nGood luck.'
    for request in awaited:
        save(tmp_path, request, text.replace("\n", "\r\n"), encoding)
    first, second = adviser().advise(questions)
    assert first.configs == second.configs == list(example.configs)
    assert first.repairs == {"broken_json": 1} and second.reasoning == [reasons]


def test_a_reply_saved_over_its_prompt_is_not_overwritten(tmp_path):
    with pytest.raises(RepliesAwaited):
        model(tmp_path).ask([ASK])
    (file,) = (tmp_path / "prompts").iterdir()
    file.write_text("red")
    with pytest.raises(ValueError, match="If it holds the reply, move it"):
        model(tmp_path).ask([ASK])
    file.rename(tmp_path / "replies" / file.name)
    (tmp_path / "replies" / ".backups").mkdir()
    (tmp_path / "replies" / ".backups" / file.name).write_text("re")
    assert model(tmp_path).ask([ASK])[0].text == "red"


def test_the_model_that_awaited_a_reply_finds_it_once_it_is_saved(tmp_path):
    llm = model(tmp_path)
    with pytest.raises(RepliesAwaited):
        llm.ask([ASK])
    save(tmp_path, ASK, "red")
    assert llm.ask([ASK])[0].text == "red"
    assert llm.identity == model(tmp_path).identity


def test_an_edited_reply_changes_the_identity(tmp_path):
    save(tmp_path, ASK, "red")
    before = model(tmp_path).identity
    save(tmp_path, ASK, "blue")
    assert model(tmp_path).identity != before


def test_replies_are_neither_mixed_nor_chosen_among(tmp_path):
    with pytest.raises(RepliesAwaited):
        model(tmp_path).ask([ASK])
    with pytest.raises(ValueError, match="replies of large, not of small"):
        model(tmp_path, "small")
    save(tmp_path, ASK, "red")
    (tmp_path / "replies" / "output.jsonl").write_text(output_line(ASK, "blue"))
    with pytest.raises(ValueError, match="two different replies"):
        model(tmp_path).ask([ASK])


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"custom_id": "a", "resp', "Line 1 of"),
        ('{"custom_id": "a"}', "output.jsonl is not the output"),
        ('{"custom_id": "a", "response": "red"}', "output.jsonl is not the output"),
        (
            '{"custom_id": "a", "response": {"status_code": 200, "body": {}}}',
            "output.jsonl is not the output",
        ),
    ],
)
def test_a_file_that_is_no_batch_output_is_named(tmp_path, text, fault):
    (tmp_path / "replies").mkdir()
    (tmp_path / "replies" / "output.jsonl").write_text(text)
    with pytest.raises(ValueError, match=fault):
        model(tmp_path).ask([ASK])


@pytest.mark.parametrize(
    ("change", "need"), [({"options": ("A",)}, "log-probabilities"), ({"chat": False}, "raw completions")]
)
def test_what_files_cannot_give_is_refused(tmp_path, change, need):
    with pytest.raises(ValueError, match=need):
        model(tmp_path).ask([replace(ASK, **change)])
    assert not list(tmp_path.iterdir())
