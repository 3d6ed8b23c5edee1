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
    part bigint,  -- Only rows of one chat and part can be the same spend under different ids. 0 is any part.
    is_summary boolean NOT NULL,
    calls bigint NOT NULL DEFAULT 0,
    input bigint NOT NULL DEFAULT 0,
    output bigint NOT NULL DEFAULT 0,
    cache_read bigint NOT NULL DEFAULT 0,
    cache_write bigint NOT NULL DEFAULT 0,
    picodollars bigint NOT NULL DEFAULT 0,
    reported smallint NOT NULL DEFAULT 0,
    estimated smallint NOT NULL DEFAULT 0,
    unpriced bigint NOT NULL DEFAULT 0,
    unfinished smallint NOT NULL DEFAULT 0,
    underpriced smallint NOT NULL DEFAULT 0,
    gaps smallint NOT NULL DEFAULT 0,
    input_cost bigint NOT NULL DEFAULT 0,
    output_cost bigint NOT NULL DEFAULT 0,
    cache_read_cost bigint NOT NULL DEFAULT 0,
    cache_write_cost bigint NOT NULL DEFAULT 0,
    fees bigint NOT NULL DEFAULT 0,
    cache_write_1h bigint NOT NULL DEFAULT 0,
    searches bigint NOT NULL DEFAULT 0,
    miss_tokens bigint,
    miss_cost bigint,
    PRIMARY KEY (id, ledger)
);
CREATE INDEX ON costline.held_calls (time);
CREATE INDEX ON costline.held_calls (chat, ledger);
CREATE INDEX ON costline.held_calls (chat) WHERE is_summary;

CREATE TABLE costline.duplicates (id uuid, ledger integer, time timestamptz, PRIMARY KEY (id, ledger));
CREATE INDEX ON costline.duplicates (time);

-- One ledger can know some calls only from a summary, which has another id than the calls themselves. These are the
-- rows that are left out because they may repeat others, without their figures. One that may instead be spend of its
-- own has a gap, and makes a floor of any total that it would be in. It must keep the columns of `held_calls`.
CREATE TABLE costline.unmatched (LIKE costline.held_calls INCLUDING DEFAULTS, PRIMARY KEY (id, ledger));
CREATE INDEX ON costline.unmatched (chat);
CREATE INDEX ON costline.unmatched (time) WHERE gaps > 0;

-- Each ledger's account of a part repeats nothing. Nor does account 0, which has all the ledgers' calls and the
-- summaries that they agree on. The fullest account counts.
CREATE FUNCTION costline.find_unmatched(chats text[]) RETURNS TABLE (id uuid, ledger integer, is_gap boolean)
LANGUAGE sql STABLE AS $$
WITH held AS (
    SELECT
        chat, ledger, id, time, by_subagent, is_summary,
        picodollars AS cost, input + output + cache_read + cache_write AS tokens,
        CASE WHEN part IS NOT NULL AND bool_or(part = 0) OVER (PARTITION BY chat) THEN 0 ELSE part END AS part
    FROM costline.held_calls WHERE chat = ANY(chats)
), parts AS (
    SELECT chat, part, array_agg(DISTINCT ledger) AS all_holders FROM held WHERE part IS NOT NULL
    GROUP BY chat, part HAVING bool_or(is_summary) AND count(DISTINCT ledger) > 1
), records AS (
    SELECT
        chat, part, id, is_summary, min(time) AS time, max(cost) AS cost, max(tokens) AS tokens,
        array_agg(ledger) AS holders,
        array_agg(ledger) || CASE WHEN NOT is_summary OR array_agg(ledger) @> all_holders THEN ARRAY[0] END AS accounts
    FROM held JOIN parts USING (chat, part)
    -- A summary with other figures stands for other calls, such as those that its ledger lacks.
    GROUP BY chat, part, all_holders, id, is_summary, CASE WHEN is_summary THEN ARRAY[tokens, cost] END
), fullest AS (
    SELECT DISTINCT ON (chat, part) chat, part, account FROM records, unnest(accounts) AS account
    GROUP BY chat, part, account
    ORDER BY
        chat, part, round(sum(cost), -3) DESC,  -- Summaries are added up in floats.
        sum(tokens) DESC, count(*) FILTER (WHERE NOT is_summary) DESC, account <> 0, array_agg(id ORDER BY id)
), judged AS (
    SELECT records.*, account = ANY(accounts) AS counts FROM records JOIN fullest USING (chat, part)
), shared AS (
    -- Until then, all the holders have the same history of the chat.
    SELECT chat, max(time) AS until FROM (
        SELECT chat, min(time) AS time FROM held JOIN parts USING (chat)
        WHERE parts.part = 0 AND NOT by_subagent AND NOT is_summary
        GROUP BY chat, id, all_holders HAVING array_agg(ledger) @> all_holders
    ) AS calls GROUP BY chat
), covered AS (
    -- The ledgers that have no more spend in that history than is counted.
    SELECT chat, ledger, until FROM judged JOIN shared USING (chat) JOIN parts USING (chat), unnest(all_holders) AS ledger
    WHERE time <= until GROUP BY chat, ledger, until
    HAVING round(sum(cost * (counts::int - (ledger = ANY(holders))::int)), -3) >= 0
)
-- A part other than 0 is one run of a subagent or a process, so its fullest account lacks nothing that the others have.
SELECT id, holder, part = 0 AND (is_summary AND time <= until) IS NOT TRUE
FROM judged CROSS JOIN unnest(holders) AS holder
LEFT JOIN covered ON (covered.chat, covered.ledger) = (judged.chat, holder)
WHERE NOT counts
$$;

-- For a ledger's changed calls, and their chats. Both rankings depend only on what the ledgers hold, so the order of
-- their syncs cannot change who gets a call.
CREATE FUNCTION costline.find_duplicates(changed_ledger integer, ids uuid[], chats text[]) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    summarised text[];
BEGIN
    -- Two syncs that bring the same call take turns from here to their commits, so the second sees the first's copy.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'costline''s tables can be changed only at the isolation level READ COMMITTED';
    END IF;
    LOCK TABLE costline.duplicates IN SHARE ROW EXCLUSIVE MODE;

    DELETE FROM costline.duplicates USING unnest(ids) AS changed (id)
    WHERE duplicates.id = changed.id AND ledger = changed_ledger;
    -- Most calls have one holder, and need no ranking.
    ids := ARRAY(
        SELECT id FROM costline.held_calls JOIN unnest(ids) AS changed (id) USING (id) WHERE ledger <> changed_ledger
    );

    summarised := ARRAY(
        SELECT chat FROM costline.held_calls
        WHERE chat IN (SELECT chat FROM costline.held_calls WHERE is_summary AND chat = ANY(chats))
        GROUP BY chat HAVING min(ledger) < max(ledger)
        UNION SELECT chat FROM costline.unmatched WHERE chat = ANY(chats)
    );
    IF summarised <> '{}' THEN
        DELETE FROM costline.unmatched WHERE chat = ANY(summarised);
        INSERT INTO costline.unmatched
            (ledger, time, digest, id, agent, chat, project, branch, model, by_subagent, is_summary, gaps)
        SELECT ledger, time, digest, id, agent, chat, project, branch, model, by_subagent, is_summary, is_gap::int
        FROM costline.find_unmatched(summarised) JOIN costline.held_calls USING (id, ledger);
        ids := ids || ARRAY(SELECT id FROM costline.held_calls WHERE chat = ANY(summarised));
    END IF;

    DELETE FROM costline.duplicates WHERE id IN (SELECT unnest(ids));
    INSERT INTO costline.duplicates
    SELECT id, ledger, time FROM (
        SELECT held.id, held.ledger, time, is_unmatched, row_number() OVER (
            PARTITION BY held.id
            ORDER BY
                is_unmatched NULLS FIRST, input + output + cache_read + cache_write DESC,
                unpriced, unfinished + underpriced + gaps, person COLLATE "C", machine COLLATE "C", held.ledger DESC
        ) AS rank
        FROM costline.held_calls AS held
        JOIN costline.ledgers ON ledgers.id = held.ledger
        LEFT JOIN (SELECT id, ledger, true AS is_unmatched FROM costline.unmatched) AS unmatched
            ON (unmatched.id, unmatched.ledger) = (held.id, held.ledger)
        WHERE held.id IN (SELECT unnest(ids))
    ) AS ranked WHERE is_unmatched OR rank > 1;
END $$;

-- The calls that a transaction has changed so far. Their duplicates are found at its end, so that a long sync or a slow
-- line holds no lock that others need.
CREATE UNLOGGED TABLE costline.pending (ledger integer, ids uuid[], chats text[]);
ALTER TABLE costline.pending ALTER ids SET STORAGE EXTERNAL;

CREATE FUNCTION costline.calls_changed() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO costline.pending SELECT ledger, array_agg(id), array_agg(DISTINCT chat) FROM changed GROUP BY ledger;
    RETURN NULL;
END $$;

CREATE FUNCTION costline.ledger_changed() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.id IS DISTINCT FROM OLD.id THEN
        DELETE FROM costline.held_calls WHERE ledger = OLD.id;
    ELSIF (NEW.person, NEW.machine) <> (OLD.person, OLD.machine) THEN
        INSERT INTO costline.pending
        SELECT OLD.id, array_agg(id), array_agg(DISTINCT chat) FROM costline.held_calls WHERE ledger = OLD.id;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION costline.take_pending() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM costline.find_duplicates(
        NEW.ledger,
        ARRAY(SELECT unnest(ids) FROM costline.pending WHERE ledger = NEW.ledger),
        ARRAY(SELECT DISTINCT unnest(chats) FROM costline.pending WHERE ledger = NEW.ledger)
    ) WHERE EXISTS (SELECT FROM costline.pending WHERE ledger = NEW.ledger);
    DELETE FROM costline.pending WHERE ledger = NEW.ledger;
    RETURN NULL;
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA costline FROM PUBLIC;

CREATE CONSTRAINT TRIGGER ending AFTER INSERT ON costline.pending INITIALLY DEFERRED FOR EACH ROW
    EXECUTE FUNCTION costline.take_pending();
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

-- Null is no limit. With the period as arguments, a report reads only that period's duplicates.
CREATE FUNCTION costline.counted_calls(since timestamptz, until timestamptz) RETURNS SETOF costline.held_calls
LANGUAGE sql STABLE PARALLEL SAFE AS $$
SELECT * FROM (
    SELECT * FROM costline.held_calls AS held WHERE NOT EXISTS (
        SELECT FROM costline.duplicates WHERE (id, ledger) = (held.id, held.ledger)
        AND (since IS NULL OR time >= since) AND (until IS NULL OR time < until)
    )
    UNION ALL SELECT * FROM costline.unmatched WHERE gaps > 0
) AS counted WHERE (since IS NULL OR time >= since) AND (until IS NULL OR time < until)
$$;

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
FROM costline.counted_calls(NULL, NULL) AS counted JOIN costline.ledgers ON ledgers.id = counted.ledger;

-- A ledger that was restored or replaced is a new one in the same place, and speaks for its machine from then on.
CREATE VIEW costline.machines AS
SELECT DISTINCT ON (role, place, person, machine) person, machine, role, synced, unreadable_files, incomplete_before
FROM costline.ledgers ORDER BY role, place, person, machine, synced DESC;
