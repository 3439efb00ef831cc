import asyncio

from guard.evidence.citation import Citation
from guard.evidence.settings import open_verifier
from guard.guarding.lookups import Lookups


def test_the_riskiest_reference_is_searched_first_and_a_repeat_once(services, tmp_path):
    risks = {"Tides of Mild Doubt": 0.2, "Tides of Grave Doubt": 0.9, "Tides of Some Doubt": 0.5}

    async def run():
        async with open_verifier(None, services.settings(tmp_path / "cache")) as verifier:
            findings = asyncio.Queue()
            lookups = Lookups(verifier, 60, lambda: findings.put_nowait(None))
            for title in [*risks, *risks]:
                lookups.ask(Citation({"title": title}), risks[title])
            lookups.dispatch()
            for _ in risks:
                await asyncio.wait_for(findings.get(), 60)

    asyncio.run(run())
    searched = [request["query"]["query.bibliographic"].split()[2].lower() for request in services.asked("crossref")]
    assert searched == ["grave", "some", "mild"]
