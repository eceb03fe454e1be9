/** Word lists for the matcher, in normalized form. */

/** Parses `list`, in which whitespace separates words and commas separate groups. */
const parseGroups = (list: string): string[][] => list.split(",").map((group) => group.trim().split(/\s+/));

/** Words that do not identify an entity. */
const STOP_WORDS =
  `the of and for at in on to an de la le les du des del der die das van von di da el al y et und
  dr prof sir hon rev esq phd`;

/** Each group is one legal form. The first group, "company", is compatible with all the others. */
const LEGAL_FORMS =
  `co company companies cos cie, inc incorporated corp corporation, ltd limited, llc, llp, lp,
  plc, pllc, gmbh, ag, kg, sa, sarl, srl, spa, bv, nv, oy, oyj, pty, pte, pvt private, ltda, kk`;

/** The first word of each group is the canonical form of the others. */
const ABBREVIATIONS =
  `st street saint, ave avenue av, rd road, blvd boulevard, ln lane, hwy highway, sq square,
  pl place, ct court, ste suite, apt apartment, mt mount, ft fort, center centre ctr cntr, dept department,
  intl international, natl national, assn association assoc, univ university, mfg manufacturing,
  mgmt management mgt, bros brothers, services service svcs svc, qty quantity, no number num nr,
  amt amount, govt government, bldg building, grp group, holdings holding hldgs, labs laboratories, v vs versus`;

const GENERATIONS = `jr junior jnr, sr senior snr, filho, neto, hijo`;

/** The nth group spells the number n. */
const NUMERALS = `one first, two second ii, three third iii, four fourth iv, five fifth, six sixth vi,
  seven seventh vii, eight eighth viii, nine ninth ix, ten tenth, eleven eleventh xi, twelve twelfth xii,
  thirteen thirteenth xiii, fourteen fourteenth xiv, fifteen fifteenth xv, sixteen sixteenth xvi,
  seventeen seventeenth xvii, eighteen eighteenth xviii, nineteen nineteenth xix, twenty twentieth xx,
  xxi, xxii, xxiii, xxiv, xxv, xxvi, xxvii, xxviii, xxix, thirty thirtieth xxx`;

/** Each group is a number and its spellings. */
const ROUND_NUMBERS = `40 forty fortieth, 50 fifty fiftieth, 60 sixty sixtieth, 70 seventy seventieth,
  80 eighty eightieth, 90 ninety ninetieth, 100 hundred, 1000000 million, 1000000000 billion`;

/** A single letter after one of these words is a designation, not an initial. */
const DESIGNATORS =
  `annex appendix area band block building category class exhibit floor form gate grade group
  hall hepatitis level line lot model option part phase plan platform room schedule section sector series shift
  site size stage suite team terminal tier tower type unit version vitamin ward warehouse wing zone`;

/** Each group is a given name followed by its nicknames and variants. */
const NICKNAMES = `abigail abby, abraham abe, albert al bert, alexander alex alec sandy sasha,
  alexandra alex sasha lexi, alfred alf fred, amanda mandy, andrew andy drew, angela angie, anne ann annie,
  anthony tony antony, archibald archie, arthur art, barbara barb, benjamin ben benny, bernard bernie,
  bradley brad, catherine katherine kathryn cathy kate katie, charles charlie chuck, charlotte lottie,
  christina chris tina, christine chris, christopher chris kit, clifford cliff, cynthia cindy, daniel dan danny,
  david dave, deborah debra deb debbie, dennis denis denny, donald don, dorothy dot dottie, douglas doug,
  edward ed eddie ted ned, edwin ed, eleanor ellie nora, elizabeth elisabeth liz lizzie beth betty betsy eliza,
  eric erik, ernest ernie, eugene gene, francis frank, francisco paco, frederick frederic fred freddie,
  gabriel gabe, geoffrey geoff, gerald gerry jerry, gregory greg, harold harry hal, henry harry hank,
  herbert herb bert, jacob jake, jacqueline jackie, james jim jimmy jamie, jeffrey jeff geoffrey,
  jennifer jen jenny, jessica jess, john jon jack johnny jock, jonathan jon, jose pepe, joseph joe joey,
  joshua josh, judith judy, katherine kathryn kathy kate katie, kathleen kathy, kenneth ken kenny,
  kimberly kim, lawrence laurence larry, leonard len leo, louis lou, margaret maggie meg peggy marge,
  mark marc, matthew mathew matt, michael mike mick mickey, muhammad mohammed mohamed mohammad,
  nathan nate, nathaniel nate nat, nicholas nicolas nick, oliver ollie, pamela pam, patricia pat patty trish,
  patrick pat paddy, peter pete, philip phillip phil, raymond ray, rebecca becky, reginald reg,
  richard rick dick rich richie, robert bob bobby rob robbie bert, rodney rod, ronald ron ronnie, russell russ,
  samantha sam, samuel sam, sarah sara sally, sean shaun shawn, stanley stan, stephen steven steve,
  steven steve, susan sue susie, terence terry, teresa theresa tess, theodore theo ted, thomas tom tommy,
  timothy tim, victoria vicky, vincent vince, walter walt wally, william bill billy will willie wm,
  zachary zach zack`;

/** Each group is a country followed by the aliases that `Intl.DisplayNames` lacks. */
const NATIONALITIES =
  `uk british britain english scottish welsh, british english scottish welsh, usa us american,
  us american, australia australian, austria austrian, belgium belgian, brazil brazilian, canada canadian,
  china chinese, denmark danish, france french, germany german, greece greek, india indian, ireland irish,
  italy italian, japan japanese, korea korean, mexico mexican, myanmar burma, netherlands dutch holland,
  norway norwegian, poland polish, portugal portuguese, russia russian, spain spanish, sweden swedish,
  switzerland swiss, turkey turkish turkiye, zealand nz`;

/** Further given names that are one edit away from another. */
const GIVEN_NAMES = `aaron adam adrian adriana alan alana alice alicia amy andre andrea anna antonia antonio
  brian brianna carl carla carlo carlos carol christian claudia claudio colin dana daniela daniele danielle dean
  denise diana diane ella ellen elena emil emilia emily emma erica erin eva evan frances francesca francesco
  gabriela gabrielle gary barry george georgia hana helen helena ian ivan ivana jan jane janet janice jason
  jean jill joan joanna joel josephine juan juana julia julian juliana julie julio june karen karl kevin laura lauren
  lena leon linda lisa louise luca lucia luis luisa luke maria marian marie marina mario marion marta martha
  martin martina mary mason michaela michele michelle mia nicole nina olivia paul paula pauline petra roberta roberto
  rosa rose roy ryan simon simone sonia stephanie tara victor`;

/** The words of a group are mutually exclusive: replacing one by another names a different entity. */
const ALTERNATIVES = `north south east west northeast northwest southeast southwest central,
  northern southern eastern western, norte sur este oeste sul leste, nord sud est ouest ost,
  upper lower, left right, inner outer, new old, min max, minimum maximum,
  male female, men women, mens womens, boys girls, mr mrs, import export, imports exports, input output,
  internal external, inbound outbound, increase decrease, credit debit, gross net, start end, buy sell,
  employer employee, payer payee, lessor lessee, payable receivable, major minor, micro macro,
  small medium large, xs xl xxl, mg mcg ml g kilo, kb mb gb tb, red green blue black white yellow,
  january february march april may june july august september october november december,
  feb mar apr jun jul aug sep oct nov dec, monday tuesday wednesday thursday friday saturday sunday,
  spring summer autumn winter`;

/** The parts of a group are mutually exclusive inside a compound word, as in "northgate" and "southgate". */
const COMPOUND_ALTERNATIVES =
  `north south east west nord sud ost mid central, nor sou, up down, upper lower middle,
  in out, on off, inner outer, over under, high low, top bottom, left right, front back rear, fore aft, new old,
  hot cold, day night, rise set, sun moon, big little, long short, max min, pre post, man woman, men women,
  red green blue black white grey gray gold silver, spring summer autumn winter`;

let compoundAlternatives: string[][] | undefined;

export const getCompoundAlternatives = (): string[][] =>
  compoundAlternatives ??= parseGroups(COMPOUND_ALTERNATIVES);

export type WordRole = "plain" | "minor" | "legal" | "numeral";

export interface LexiconEntry {
  role: WordRole;
  /** Words with the same meaning have the same canonical form. */
  canonical: string;
  /** Two words of one family are never typos of each other, unless they are aliases. */
  family?: string;
  /** The other forms of a given name or a country. */
  aliases?: string[];
  isDesignator?: true;
}

export const ANY_LEGAL_FORM = "co";
const GIVEN_NAME = "given name";
const COUNTRY = "country";

/** The one-word English names of regions in Unicode CLDR. Asking `Intl` for them blocks the thread for 50 ms. */
const COUNTRIES = `
  afghanistan albania algeria andorra angola anguilla antarctica argentina armenia aruba australia austria azerbaijan
  bahamas bahrain bangladesh barbados belarus belgium belize benin bermuda bhutan bolivia botswana brazil brunei
  bulgaria burundi cambodia cameroon canada chad chile china colombia comoros croatia cuba cyprus czechia denmark
  djibouti dominica ecuador egypt eritrea estonia eswatini ethiopia eurozone fiji finland france gabon gambia georgia
  germany ghana gibraltar greece greenland grenada guadeloupe guam guatemala guernsey guinea guyana haiti honduras
  hungary iceland india indonesia iran iraq ireland israel italy jamaica japan jersey jordan kazakhstan kenya kiribati
  kosovo kuwait kyrgyzstan laos latvia lebanon lesotho liberia libya liechtenstein lithuania luxembourg macao
  madagascar malawi malaysia maldives mali malta martinique mauritania mauritius mayotte mexico micronesia moldova
  monaco mongolia montenegro montserrat morocco mozambique namibia nauru nepal netherlands nicaragua niger nigeria
  niue norway oman pakistan palau palestine panama paraguay peru philippines poland portugal qatar romania russia
  rwanda samoa sark senegal serbia seychelles singapore slovakia slovenia somalia spain sudan suriname sweden
  switzerland syria taiwan tajikistan tanzania thailand togo tokelau tonga tunisia turkmenistan tuvalu uganda ukraine
  uruguay uzbekistan vanuatu venezuela vietnam yemen zambia zimbabwe`;

function buildLexicon(): Map<string, LexiconEntry> {
  const entries = new Map<string, LexiconEntry>();
  const defineWords = (words: string[], properties: Partial<LexiconEntry>): void => {
    for (const word of words) {
      entries.set(word, { role: "plain", canonical: word, ...entries.get(word), ...properties });
    }
  };
  const defineAliases = (list: string, family: string): void => {
    for (const [name, ...forms] of parseGroups(list)) {
      for (const word of [name, ...forms]) {
        const others = word === name ? forms : [name];
        defineWords([word], { family, aliases: [...entries.get(word)?.aliases ?? [], ...others] });
      }
    }
  };
  defineWords(parseGroups(COUNTRIES)[0], { family: COUNTRY });
  defineWords(parseGroups(GIVEN_NAMES)[0], { family: GIVEN_NAME });
  defineAliases(NATIONALITIES, COUNTRY);
  defineAliases(NICKNAMES, GIVEN_NAME);
  for (const words of parseGroups(ALTERNATIVES)) defineWords(words, { family: words[0] });
  defineWords(parseGroups(STOP_WORDS)[0], { role: "minor" });
  for (const words of parseGroups(ABBREVIATIONS)) defineWords(words, { canonical: words[0] });
  for (const words of parseGroups(LEGAL_FORMS)) defineWords(words, { role: "legal", canonical: words[0] });
  for (const words of parseGroups(GENERATIONS)) defineWords(words, { role: "numeral", canonical: words[0] });
  parseGroups(NUMERALS).forEach((words, index) =>
    defineWords(words, { role: "numeral", canonical: String(index + 1) })
  );
  for (const [canonical, ...words] of parseGroups(ROUND_NUMBERS)) {
    defineWords(words, { role: "numeral", canonical });
  }
  defineWords(parseGroups(DESIGNATORS)[0], { isDesignator: true });
  return entries;
}

let lexicon: Map<string, LexiconEntry> | undefined;

export function lookUpWord(word: string): LexiconEntry | undefined {
  return (lexicon ??= buildLexicon()).get(word);
}
