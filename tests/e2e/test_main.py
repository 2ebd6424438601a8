"""The program itself, before any command runs."""


def test_version(thresh):
    assert thresh("--version").stdout.startswith("thresh 0.")


def test_no_command_is_bad_usage(thresh):
    result = thresh(status=2)
    assert result.stdout == "" and "Usage" in result.stderr


def test_misspelt_command_suggests_the_nearest(thresh):
    assert "report" in thresh("reprot", status=2).stderr
