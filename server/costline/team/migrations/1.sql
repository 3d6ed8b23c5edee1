-- Each ledger keeps its own copy of every call that it holds, and its role alone can change that copy. Where several
-- ledgers hold one call, triggers list all but the best copy in `duplicates`, which the views leave out.

CREATE SCHEMA IF NOT EXISTS costline;

CREATE TABLE costline.version (number integer NOT NULL);
INSERT INTO costline.version VALUES (0);

CREATE TABLE costline.ledgers (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    role name NOT NULL DEFAULT current_user,
    mark bigint NOT NULL,  -- Random, and new with each change. The ledger that knows it is this one.
    place uuid NOT NULL,  -- A digest of the host's name and the ledger's folder.
    person text NOT NULL,
    machine text NOT NULL,
    synced timestamptz NOT NULL DEFAULT now(),
    unreadable_files integer NOT NULL,
    incomplete_before bigint NOT NULL,  -- In Unix milliseconds. Damage may have taken calls from before then.
    models text[] NOT NULL
);

-- What each ledger has sent, so that it need not look at those chats again until their version changes.
CREATE TABLE costline.chat_groups (
    ledger integer NOT NULL REFERENCES costline.ledgers ON DELETE CASCADE,
    version text NOT NULL,
    agent text NOT NULL,
    chats text[] NOT NULL,
    PRIMARY KEY (ledger, version)
);

-- It has no foreign key, because checking one for each row would double the time of a first sync.
CREATE TABLE costline.held_calls (
    ledger integer NOT NULL,
    time timestamptz,
    digest bigint NOT NULL,
    id uuid NOT NULL,
    agent text NOT NULL,
    chat text COLLATE "C" NOT NULL,
    project text,
    branch text,
    model text NOT NULL,
    miss_cause text,
    by_subagent boolean NOT NULL,
    is_summary boolean NOT NULL,
    calls bigint NOT NULL,
    input bigint NOT NULL,
    output bigint NOT NULL,
    cache_read bigint NOT NULL,
    cache_write bigint NOT NULL,
    picodollars bigint NOT NULL,
    reported smallint NOT NULL,
    estimated smallint NOT NULL,
    unpriced bigint NOT NULL,
    unfinished smallint NOT NULL,
    underpriced smallint NOT NULL,
    gaps smallint NOT NULL,
    input_cost bigint NOT NULL,
    output_cost bigint NOT NULL,
    cache_read_cost bigint NOT NULL,
    cache_write_cost bigint NOT NULL,
    fees bigint NOT NULL,
    cache_write_1h bigint NOT NULL,
    searches bigint NOT NULL,
    miss_tokens bigint,
    miss_cost bigint,
    PRIMARY KEY (id, ledger)
);
CREATE INDEX ON costline.held_calls (time);
CREATE INDEX ON costline.held_calls (chat, ledger);
CREATE INDEX ON costline.held_calls (chat) WHERE is_summary;

CREATE TABLE costline.duplicates (id uuid, ledger integer, PRIMARY KEY (id, ledger));

-- One ledger can know some calls only from a summary, which has another id than the calls themselves. So where the
-- holders of a chat differ in their summaries, only the fullest copy of the chat counts. These are the others.
CREATE TABLE costline.lesser_copies (chat text COLLATE "C", ledger integer, PRIMARY KEY (chat, ledger));

CREATE VIEW costline.ranked_copies AS
SELECT
    chat, ledger,
    min(summaries) OVER (PARTITION BY chat) <> max(summaries) OVER (PARTITION BY chat) AS summaries_differ,
    row_number() OVER (
        PARTITION BY chat
        ORDER BY cost DESC, tokens DESC, length(summaries), person COLLATE "C", machine COLLATE "C", ledger DESC
    ) AS rank
FROM (
    SELECT
        chat, ledger, sum(input + output + cache_read + cache_write) AS tokens,
        round(sum(picodollars), -7) AS cost,  -- Summaries are added up in floats.
        coalesce(string_agg(id::text, '' ORDER BY id) FILTER (WHERE is_summary), '') AS summaries
    FROM costline.held_calls GROUP BY chat, ledger
) AS copies JOIN costline.ledgers ON ledgers.id = copies.ledger;

-- For calls that have changed, and their chats. Both rankings depend only on what the ledgers hold, so the order of
-- their syncs cannot change who gets a call.
CREATE FUNCTION costline.find_duplicates(ids uuid[], chats text[]) RETURNS void LANGUAGE plpgsql STRICT
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    summarised text[];
BEGIN
    -- Two syncs that bring the same call take turns from here to their commits, so the second sees the first's copy.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'costline''s tables can be changed only at the isolation level READ COMMITTED';
    END IF;
    LOCK TABLE costline.duplicates IN SHARE ROW EXCLUSIVE MODE;

    summarised := ARRAY(
        SELECT chat FROM costline.held_calls WHERE is_summary AND chat = ANY(chats)
        UNION SELECT chat FROM costline.lesser_copies WHERE chat = ANY(chats)
    );
    DELETE FROM costline.lesser_copies WHERE chat = ANY(summarised);
    INSERT INTO costline.lesser_copies
    SELECT chat, ledger FROM costline.ranked_copies WHERE chat = ANY(summarised) AND summaries_differ AND rank > 1;
    ids := ids || ARRAY(SELECT id FROM costline.held_calls WHERE chat = ANY(summarised));

    DELETE FROM costline.duplicates WHERE id IN (SELECT unnest(ids));
    INSERT INTO costline.duplicates
    SELECT id, ledger FROM (
        SELECT held.id, ledger, lesser.chat IS NOT NULL AS is_lesser, row_number() OVER (
            PARTITION BY held.id
            ORDER BY
                lesser.chat IS NOT NULL, input + output + cache_read + cache_write DESC,
                unpriced, unfinished + underpriced + gaps, person COLLATE "C", machine COLLATE "C", ledger DESC
        ) AS rank
        FROM costline.held_calls AS held
        JOIN costline.ledgers ON ledgers.id = held.ledger
        LEFT JOIN costline.lesser_copies AS lesser USING (chat, ledger)
        WHERE held.id IN (
            -- Most calls have one holder, and need no ranking.
            SELECT id FROM costline.held_calls LEFT JOIN costline.lesser_copies AS lesser USING (chat, ledger)
            WHERE id IN (SELECT unnest(ids)) GROUP BY id HAVING count(*) > 1 OR count(lesser.chat) > 0
        )
    ) AS ranked WHERE is_lesser OR rank > 1;
END $$;

CREATE FUNCTION costline.calls_changed() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM costline.find_duplicates(array_agg(id), array_agg(DISTINCT chat)) FROM changed;
    RETURN NULL;
END $$;

CREATE FUNCTION costline.ledger_changed() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.id IS DISTINCT FROM OLD.id THEN
        DELETE FROM costline.held_calls WHERE ledger = OLD.id;
    ELSIF (NEW.person, NEW.machine) <> (OLD.person, OLD.machine) THEN
        PERFORM costline.find_duplicates(array_agg(id), array_agg(DISTINCT chat))
        FROM costline.held_calls WHERE ledger = OLD.id;
    END IF;
    RETURN NULL;
END $$;

REVOKE ALL ON FUNCTION costline.find_duplicates, costline.calls_changed, costline.ledger_changed FROM PUBLIC;

CREATE TRIGGER inserted AFTER INSERT ON costline.held_calls REFERENCING NEW TABLE AS changed
    EXECUTE FUNCTION costline.calls_changed();
CREATE TRIGGER deleted AFTER DELETE ON costline.held_calls REFERENCING OLD TABLE AS changed
    EXECUTE FUNCTION costline.calls_changed();
CREATE TRIGGER changed AFTER UPDATE OR DELETE ON costline.ledgers FOR EACH ROW
    EXECUTE FUNCTION costline.ledger_changed();

ALTER TABLE costline.ledgers ENABLE ROW LEVEL SECURITY;
ALTER TABLE costline.chat_groups ENABLE ROW LEVEL SECURITY;
ALTER TABLE costline.held_calls ENABLE ROW LEVEL SECURITY;
CREATE POLICY read_all ON costline.ledgers FOR SELECT USING (true);
CREATE POLICY read_all ON costline.held_calls FOR SELECT USING (true);
CREATE POLICY change_own ON costline.ledgers USING (role = current_user);
CREATE POLICY change_own ON costline.chat_groups
    USING (ledger IN (SELECT id FROM costline.ledgers WHERE role = current_user));
-- A call is revised by deleting and inserting it, so no policy allows an update.
CREATE POLICY insert_own ON costline.held_calls FOR INSERT
    WITH CHECK (ledger IN (SELECT id FROM costline.ledgers WHERE role = current_user));
CREATE POLICY delete_own ON costline.held_calls FOR DELETE
    USING (ledger IN (SELECT id FROM costline.ledgers WHERE role = current_user));

CREATE VIEW costline.counted_calls AS
SELECT * FROM costline.held_calls AS held
WHERE NOT EXISTS (SELECT FROM costline.duplicates WHERE (id, ledger) = (held.id, held.ledger));

CREATE VIEW costline.calls AS
SELECT
    counted.id, time, person, machine, role, agent, chat, by_subagent, project, branch, model,
    calls, input, output, cache_read, cache_write, cache_write_1h,
    CASE WHEN reported + estimated > 0 THEN picodollars * 0.000000000001 END AS usd,
    CASE
        WHEN reported + estimated = 0 THEN CASE WHEN unpriced > 0 THEN 'unpriced' ELSE 'absent' END
        WHEN unfinished + underpriced + gaps > 0 THEN CASE WHEN estimated > 0 THEN 'estimatedFloor' ELSE 'floor' END
        WHEN estimated > 0 THEN 'estimate'
        ELSE 'reported'
    END AS label
FROM costline.counted_calls AS counted JOIN costline.ledgers ON ledgers.id = counted.ledger;

-- A ledger that was restored or replaced is a new one in the same place, and speaks for its machine from then on.
CREATE VIEW costline.machines AS
SELECT DISTINCT ON (role, place, person, machine) person, machine, role, synced, unreadable_files, incomplete_before
FROM costline.ledgers ORDER BY role, place, person, machine, synced DESC;
