"""A sandboxed program imports only source files, so no error can quote another kind."""

import pytest

import cinbox


@pytest.mark.parametrize(
    ("main", "source", "link"),
    [
        ("a.cin", 'import "./.env"\nfunction main() {}', "unused"),
        ("a.cin", 'import "./b.cin"\nfunction main() {}', "b.cin"),
        ("a.asm", '#include ".env"', "unused"),
        ("a.asm", '#include "b.asm"', "b.asm"),
        ("a.chl", "(import b)", "b.chl"),
        ("a.cms", ".imports\n  .import b\n", "b.cms"),
    ],
)
def test_another_kind_of_file_is_not_read(main, source, link, tmp_path):
    (tmp_path / ".env").write_text("TOKEN=hunter2 @@ )\n")
    (tmp_path / link).symlink_to(".env")
    (tmp_path / main).write_text(source)

    def shown(**settings):
        with pytest.raises(cinbox.CompileError) as refused:
            cinbox.load(tmp_path / main, cache=False, **settings)
        return " ".join(f"{error} {error.location.text}" for error in refused.value.errors)

    assert "TOKEN" in shown(folders=None)
    assert "TOKEN" not in shown()
