"""Words that the tagger treats alike, so that what it learns of one holds for the rest."""

_MEMBERS = {
    "venue": "journal proceedings conference symposium workshop transactions review reviews letters annals bulletin "
    "advances international annual ieee acm arxiv quarterly magazine meeting revue zeitschrift revista rivista "
    "communications research science sciences studies acta archives jahrbuch cahiers журнал вестник известия труды "
    "neurips nips icml iclr cvpr iccv eccv acl emnlp naacl aaai ijcai kdd jmlr pnas jama bmj plos lancet apj apjl apjs "
    "aj mnras pasp jhep jcap prl prd prb jacs biorxiv corr",
    "abbreviation": "proc conf symp trans rev lett int phys chem biol nucl astron astrophys natl acad sci soc appl "
    "theor adv mod opt mater res rep biochem mol microbiol immunol neurosci physiol pharmacol geophys comput eng engl "
    "med clin exp eur ann annu commun instrum meth inorg angew chim anal environ ecol evol genet psychol econ sociol "
    "syst technol inf assoc bot zool cosmol grav condens prog suppl ser spectrosc polym catal biophys oncol curr stat "
    "intell artif softw mech philos amer",
    "publisher": "press books publishing publishers publications university springer wiley elsevier routledge penguin "
    "verlag éditions editions inc ltd co company house sage macmillan harper presses editorial editora université "
    "universität gallimard blackwell mcgraw-hill addison-wesley prentice-hall norton изд-во издательство",
    "locator": "vol volume no issue pp p pages page edition edn chapter doi isbn report thesis dissertation preprint "
    "bd jg nr heft aufl auflage tome éd retrieved accessed available ibid supra pmid т с вып",
    "editor": "ed eds editor editors edited trans translated translation dir hrsg hg éd coord traduit trad ред",
    "month": "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec janvier février mars avril mai juin juillet août septembre "
    "octobre novembre décembre",
    "function": "a an the of for in on to with from via using towards and de la le des du der die und les el los y "
    "dans sur pour en zur zum im di della",
    "prose": "is was are were has have had it its this these that which who he she they you your we i can will be been "
    "his her their our my me would should could if also here there explores offers provides introduces follows",
    "particle": "van von de der den la le di da del al et jr md др",
    "medium": "film films movie movies song songs album albums directed starring series episode sitcom band singer "
    "performed composed sung feat ft soundtrack painting opera symphony actor actress cartoon",
}
_SETS = {name: frozenset(members.split()) for name, members in _MEMBERS.items()}
CLASSES = {
    word: tuple(name for name, members in _SETS.items() if word in members)
    for words in _SETS.values()
    for word in words
}
# A full stop after one of these ends no sentence.
ABBREVIATIONS = _SETS["abbreviation"].union("dr prof mr mrs ms md st vs vol no pp p".split())
