"""Which work may run on the event loop, where every other request waits for it."""

import threading
from concurrent.futures import ThreadPoolExecutor

from clad_search.server import searcher
from tests.server.support import ids, similar


def test_only_plain_lists_are_ranked_on_the_loop(serve, index, documents, monkeypatch):
    in_pool, search = [], searcher.search
    started, may_finish = threading.Event(), threading.Event()

    def noting(request, backend):
        in_pool.append(threading.current_thread().name.startswith(("quick", "slow")))
        if request.k == 7:
            started.set()
            assert may_finish.wait(30)
        return search(request, backend)

    monkeypatch.setattr(searcher, "search", noting)
    client, (first, second, third) = serve(index), (d.id for d in documents[:3])
    similar(client, first)
    answer = similar(client, second)
    similar(client, second, snippets=True)
    assert in_pool == [True, False, True]

    with ThreadPoolExecutor(1) as pool:
        pasted = pool.submit(client.post, "/api/similar", json={"text": documents[0].text, "k": 7})
        assert started.wait(30)
        similar(client, third)
        may_finish.set()
        assert pasted.result().status_code == 200
    assert in_pool[3:] == [True, True]
    assert ids(answer) == [hit.id for hit in index.like(second)]
