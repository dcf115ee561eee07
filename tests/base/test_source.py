from mrcbench.base.source import source_hash


def test_the_hash_follows_the_content_of_each_module(write, tmp_path):
    hashes = []
    for content in ("LIMIT = 1", "LIMIT = 2", "LIMIT = 1"):
        write("package/inner/module.py", content)
        hashes.append(source_hash(tmp_path / "package"))
    assert hashes[0] == hashes[2] != hashes[1]
