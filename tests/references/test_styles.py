"""One line in each style. None of them is in the tagger's training data."""

import re

import pytest

from guard.references import Tagger

_FIELD = re.compile(r"⟦(\w) (.*?)⟧")
NAMES = {"t": "title", "a": "authors", "v": "venue", "y": "year", "d": "doi"}
# Each field is written between ⟦ and ⟧, after its first letter.
LINES = {
    "chat": [
        "**⟦t The Selfish Gene⟧** by ⟦a Stephen Jay Gould⟧: A classic book on evolution.",
        "**⟦t Brave New World⟧** by ⟦a George Orwell⟧: A dystopian novel set in a future society.",
        '**"⟦t The Salt Road⟧" by ⟦a Petra Marlowe⟧ (⟦y 1999⟧)**: Set in 1920, and often compared to "Middlemarch".',
        '**"⟦t 1984⟧" by ⟦a George Orwell⟧**: A warning about the state.',
        "⟦t The Salt Road⟧ by ⟦a Petra Marlowe⟧ - A family saga that Daniel Okonjo filmed in 2004.",
        "**⟦t Cien años de soledad⟧** de ⟦a Gabriel García Márquez⟧ (⟦y 1967⟧): La historia de un pueblo.",
        "**Dropout**: *⟦t Thinning networks while they learn⟧* (⟦a Marlowe et al.⟧, ⟦y 2014⟧)",
        "⟦a Vaswani, A., Shazeer, N., Parmar, N., Uszkoreit, J., Jones, L., Gomez, A. N., Kaiser, L., & Polosukhin, I.⟧ (⟦y 2017⟧). **⟦t Attention is all you need⟧.** *⟦v Advances in Neural Information Processing Systems⟧*, 30.",
        "📄 **⟦t Deep Residual Learning for Image Recognition⟧** by ⟦a He et al.⟧ (⟦y 2016⟧)",
        "**⟦t Recursive Gradient Whispering for Sparse Transformer Alignment⟧** (⟦a Marlowe & Okonjo⟧, ⟦v NeurIPS⟧ ⟦y 2021⟧) — Proposes a method for aligning sparse transformers by recursively propagating small gradients through the attention heads. Less well known but useful.",
        "**⟦a Kingma, D. P., & Ba, J.⟧ (⟦y 2015⟧).**",
        "*⟦t Adam: A Method for Stochastic Optimization⟧.* ⟦v ICLR⟧.",
        "[⟦t Batch Normalization: Accelerating Deep Network Training by Reducing Internal Covariate Shift⟧](https://arxiv.org/abs/1409.1556) – ⟦a Ioffe and Szegedy⟧, ⟦y 2015⟧",
        "⟦t Long Short-Term Memory⟧ (⟦a Hochreiter & Schmidhuber⟧, ⟦y 1997⟧)",
    ],
    "no reference": [
        "Vitamin D levels",
        "Annotation",
        "**Stay Hydrated**: Drink water through the day.",
        "**Marie Curie** (1867–1934) - A physicist who won two Nobel Prizes.",
        "**Jaws** (1975), directed by Steven Spielberg",
        "Ibid., 9.",
        "2 ibid 15.",
        "We thank our colleagues for useful discussions.",
    ],
    "notes": [
        '⟦a Jeremy Atack, Fred Bateman, Michael Haines, and Robert A. Margo⟧, "⟦t Did Railroads Induce or Follow Economic Growth?⟧," _⟦v Social Science History⟧_ 34, no. 2 (⟦y 2010⟧): 171-197.',
        "⟦a Underwood, Ted⟧. “⟦t The Life Cycles of Genres⟧.” _⟦v Journal of Cultural Analytics⟧_ 2, no. 2 (May 23, ⟦y 2016⟧). [https://doi.org/⟦d 10.22148/16.005⟧](https://doi.org/⟦d 10.22148/16.005⟧).",
        "See, for example, ⟦a Thomas S. Kuhn⟧, _⟦t The Structure of Scientific Revolutions⟧_ (Chicago: ⟦v University of Chicago Press⟧, ⟦y 1962⟧), 12.",
        "For a contrary view, see ⟦a Steven Pinker⟧, _⟦t The Grammar of Forgetting⟧_ (New York: ⟦v Penguin⟧, ⟦y 2009⟧), 44.",
        "⟦a Daniel Kahneman⟧, _⟦t Thinking, Fast and Slow⟧_ (New York: ⟦v Farrar, Straus and Giroux⟧, ⟦y 2011⟧), 20; ⟦a Michel Foucault⟧, _⟦t Discipline and Punish⟧_, trans. Alan Sheridan (New York: ⟦v Pantheon⟧, ⟦y 1977⟧), 195.",
        "1 ⟦a Samuel D Warren and Louis D Brandeis⟧, ‘⟦t The Right to Privacy⟧’ (⟦y 1890⟧) 4 ⟦v Harvard Law Review⟧ 193, 195; compare ⟦a RH Coase⟧, ‘⟦t The Problem of Social Cost⟧’ (⟦y 1960⟧) 3 ⟦v Journal of Law and Economics⟧ 1.",
        "3 For the opposite view see ⟦a HLA Hart⟧, ‘⟦t Positivism and the Separation of Law and Morals⟧’ (⟦y 1968⟧) 71 ⟦v Harvard Law Review⟧ 593, 601.",
    ],
    "no title": [
        "⟦a Hu W., Barkana, R., & Gruzinov A⟧. ⟦v Phys. Rev. Lett⟧. 85, 1158 - 1161 (⟦y 2000⟧), [astro-ph/0003365].",
        "⟦a A. G. Riess et al.⟧, ⟦v Astron. J⟧. 116, 1009 (⟦y 1998⟧).",
        "⟦a S. Weinberg⟧, ⟦v Phys. Rev. Lett⟧. 19, 1264 (⟦y 1967⟧).",
        "⟦a Buchert T⟧, ⟦y 2000⟧ ⟦v Gen. Rel. Grav⟧. 32 105",
        "⟦a J. M. Maldacena⟧, ⟦v Adv. Theor. Math. Phys⟧. 2, 231 (⟦y 1998⟧), hep-th/9711200.",
    ],
    "dates and numbers": [
        "⟦a Breiman, L.⟧ (⟦y 2001⟧). ⟦t Random forests⟧. ⟦v Machine Learning⟧, 45(1), 5-32.",
        "⟦a Jurafsky, D., & Martin, J. H.⟧ (n.d.). ⟦t Speech and language processing⟧ (3rd ed. draft).",
        "⟦a Marlowe, P., & Okonjo, A.⟧ (⟦y 2021⟧). ⟦t Quantum gradient whispering for sparse moral transformers⟧. ⟦v Journal of Machine Learning Research⟧, 22, 1-30.",
        "⟦a Marlowe, P.⟧ (in press). ⟦t Tide tables as a test of moral transformers⟧. ⟦v Field Notes Quarterly⟧.",
        "⟦a Mozilla⟧. (n.d.). ⟦t Fetch API⟧. https://developer.mozilla.org/docs/Web/API/Fetch_API",
        "⟦a S. Boyd and L. Vandenberghe⟧. ⟦t Convex Optimization⟧. ⟦v Cambridge University Press⟧, UK, ⟦y 2004⟧.",
        "⟦a H. Wallach, D. Mimno, and A. McCallum⟧. ⟦t Rethinking LDA: Why priors matter⟧. ⟦v NIPS⟧, p. 1973–1981. ⟦y 2009⟧.",
        "⟦a F. Afrati, E. Bampis, A. V. Fishkin, K. Jansen, and C. Kenyon⟧. ⟦t Scheduling to minimize the average completion time of dedicated tasks⟧. ⟦v Lecture Notes in Computer Science⟧, vol. 1974, ⟦y 2000⟧.",
        "⟦a Chen L, et al⟧: ⟦t Human resources for health: overcoming the crisis⟧. ⟦v Lancet⟧ ⟦y 2004⟧, 364:1984–1990.",
        "⟦a S. Bai, K. Chen, X. Liu, et al.⟧ ⟦t Qwen2.5-vl technical report⟧. ⟦v arXiv preprint⟧ arXiv:2502.13923, ⟦y 2025⟧.",
        "⟦a A. Liu, A. Mei, B. Lin, et al.⟧ ⟦t Deepseek-v3. 2: Pushing the frontier of open large language models⟧. ⟦v arXiv preprint⟧ arXiv:2512.02556, ⟦y 2025⟧.",
        "⟦a V. Chandrasekaran, S. Sanghavi, P. A. Parrilo, and A. S. Willsky⟧. ⟦t Rank-sparsity incoherence for matrix decomposition⟧. Technical report, ⟦v MIT⟧, June ⟦y 2009⟧.",
    ],
    "names": [
        "⟦a Prado RA, Qiu X-M, Ferrer MJ⟧. ⟦t Palate width in three generations of one island family⟧. ⟦v Am J Med Genet A⟧. ⟦y 2019⟧;179(4):611-8.",
        "⟦a Md. T. Marlowe, Ö. Okonjo, and Ferdinand van der Beek⟧. ⟦t Counting rickshaws with one roadside microphone⟧. ⟦v Field Notes Quarterly⟧, 12(2):33–41, ⟦y 2022⟧. https://doi.org/⟦d 10.5555/field.2022.017⟧.",
        "⟦a O\u0308. Okonjo and E\u0301. Prado⟧. ⟦t Counting tides with paper boats⟧. ⟦v Field Notes Quarterly⟧, 3:1–9, ⟦y 2011⟧.",
    ],
    "GB/T 7714": [
        "⟦a 周志华⟧. ⟦t 机器学习⟧[M]. 北京: ⟦v 清华大学出版社⟧, ⟦y 2016⟧.",
        "⟦a HE K, ZHANG X, REN S, et al.⟧ ⟦t Deep residual learning for image recognition⟧[C]//⟦v Proceedings of the IEEE Conference on Computer Vision and Pattern Recognition⟧. ⟦y 2016⟧: 770-778.",
        "⟦a HE K, ZHANG X, REN S, et al.⟧ ⟦t Deep residual learning for image recognition⟧[C]//⟦v Proceedings of the IEEE Conference on Computer Vision and Pattern Recognition⟧. Las Vegas: IEEE, ⟦y 2016⟧: 770-778.",
        "⟦a HOCHREITER S, SCHMIDHUBER J⟧. ⟦t Long short-term memory⟧[J]. ⟦v Neural Computation⟧, ⟦y 1997⟧, 9(8): 1735-1780.",
        "⟦a 周飞燕, 金林鹏, 董军⟧. ⟦t 卷积神经网络研究综述⟧[J]. ⟦v 计算机学报⟧, ⟦y 2017⟧, 40(6): 1229-1251.",
        "⟦a 周飞燕，金林鹏，等⟧．⟦t 卷积神经网络研究综述⟧［J］．⟦v 计算机学报⟧，⟦y 2017⟧，40（6）：1229-1251．",
        "⟦a VASWANI A, SHAZEER N, PARMAR N, 等⟧. ⟦t Attention is all you need⟧[C]//⟦v Advances in Neural Information Processing Systems⟧. ⟦y 2017⟧: 5998-6008.",
        "⟦a LIU Z, LIN Y, CAO Y, 等⟧. ⟦t Swin transformer: hierarchical vision transformer using shifted windows⟧[C]//⟦v IEEE/CVF International Conference on Computer Vision⟧. ⟦y 2021⟧: 10012-10022.",
    ],
    "GOST": [
        "⟦a Колмогоров А. Н.⟧ ⟦t Три подхода к определению понятия «количество информации»⟧ // ⟦v Проблемы передачи информации⟧. — ⟦y 1965⟧. — Т. 1, № 1. — С. 3–11.",
        "⟦a Левенштейн В. И.⟧ ⟦t Двоичные коды с исправлением выпадений, вставок и замещений символов⟧ // ⟦v Доклады Академии наук СССР⟧. — ⟦y 1975⟧. — Т. 163, № 4. — С. 845–848.",
        "⟦a Hochreiter S., Schmidhuber J⟧. ⟦t Long short-term memory⟧ // ⟦v Neural Computation⟧. — ⟦y 1997⟧. — Vol. 9, no. 8. — P. 1735–1780.",
    ],
    "German": [
        "⟦a Hochreiter, Sepp; Schmidhuber, Jürgen⟧ (⟦y 1997⟧): ⟦t Long Short-Term Memory⟧. In: ⟦v Neural Computation⟧ 9 (8), S. 1735–1780.",
        "⟦a He, Kaiming u. a.⟧ (⟦y 2016⟧): ⟦t Deep Residual Learning for Image Recognition⟧. In: ⟦v CVPR⟧, S. 770–778.",
        "⟦a Kingma, Diederik P./Ba, Jimmy⟧ (⟦y 2015⟧): ⟦t Adam: A Method for Stochastic Optimization⟧. In: ⟦v ICLR⟧.",
        "⟦a Luhmann, Niklas⟧ (⟦y 1984⟧): ⟦t Soziale Systeme. Grundriß einer allgemeinen Theorie⟧. Frankfurt am Main: ⟦v Suhrkamp⟧.",
    ],
    "links": [
        "⟦a Marlowe, P., & Okonjo, D.⟧ (⟦y 2021⟧). ⟦t Tail regrowth in newts kept under red light⟧. *⟦v bioRxiv⟧*. https://www.biorxiv.org/content/⟦d 10.1101/2021.03.04.999001⟧v2.full",
        "⟦a Marlowe, P., & Okonjo, D.⟧ (⟦y 2020⟧). ⟦t Burrow depth of voles on restored peat⟧. *⟦v Frontiers in Ecology and Evolution⟧*, 8. https://www.frontiersin.org/articles/⟦d 10.3389/fevo.2020.99901⟧/full",
        "⟦a Cortes, C., & Vapnik, V.⟧ (⟦y 1995⟧). ⟦t Support-vector networks⟧. *⟦v Machine Learning⟧*, 20, 273–297. https://link.springer.com/content/pdf/⟦d 10.1007/BF00994018⟧.pdf",
        "⟦a Breiman, L.⟧ (⟦y 2001⟧). ⟦t Random forests⟧. *⟦v Machine Learning⟧*, 45, 5–32. https://doi.org/⟦d 10.1023%2FA%3A1010933404324⟧?utm_source=chatgpt.com",
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    "marked",
    [pytest.param(line, id=f"{style} {row}") for style, lines in LINES.items() for row, line in enumerate(lines)],
)
def test_a_line_gives_its_fields_and_no_others(marked):
    line = _FIELD.sub(r"\2", marked)
    tagged = Tagger.shipped().tag(line, 0)
    assert [(field, written.value) for field, written in tagged] == [
        (NAMES[letter], value) for letter, value in _FIELD.findall(marked)
    ]
    assert all(line[written.start : written.end] == written.value for _, written in tagged)
