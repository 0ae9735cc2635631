SELECT id, row_number() OVER (PARTITION BY g ORDER BY d DESC, id) AS n, row_number() OVER (ORDER BY -id) AS m FROM v;
SELECT id, row_number() OVER (PARTITION BY 1 ORDER BY g, i DESC, d NULLS LAST, id) AS a, row_number() OVER (PARTITION BY 1 ORDER BY flag DESC NULLS FIRST, ts, id DESC) AS b, lag(id, 2) OVER (PARTITION BY 1 ORDER BY f DESC, big NULLS LAST, id) AS c, row_number() OVER (PARTITION BY g ORDER BY i, s DESC, id) AS d FROM v;
SELECT id, lag(xs) OVER (PARTITION BY id > 2 ORDER BY id) AS a, lead(st) OVER (ORDER BY id) AS b, lag(1) OVER (PARTITION BY st ORDER BY id) AS c, lag(kv) OVER (ORDER BY id) AS d FROM nest;
SELECT id, rank() OVER w AS a, dense_rank() OVER w AS b, percent_rank() OVER w AS c, cume_dist() OVER w AS d FROM v WINDOW w AS (PARTITION BY g ORDER BY i DESC NULLS FIRST);
SELECT id, rank() OVER (ORDER BY f) AS a, count(*) OVER (PARTITION BY f) AS b, rank() OVER (PARTITION BY 1 ORDER BY NULL) AS c, dense_rank() OVER (PARTITION BY f ORDER BY g) AS d FROM v;
SELECT id, rank() OVER (ORDER BY st) AS a, dense_rank() OVER (PARTITION BY st ORDER BY xs) AS b, count(*) OVER (PARTITION BY xs) AS c FROM nest;
SELECT id, ntile(3) OVER (ORDER BY id) AS a, ntile(4) OVER (PARTITION BY g ORDER BY id) AS b, ntile(20) OVER (ORDER BY id) AS c FROM v;
SELECT id, lag(i) OVER w AS a, lead(s, 2) OVER w AS b, lag(m, 1, 0) OVER w AS c, lead(i, -1, id) OVER w AS d, lag(d, 0) OVER w AS e, lead(d, 1, '9999-12-31') OVER w AS h FROM v WINDOW w AS (PARTITION BY g ORDER BY id);
SELECT id, lag(i) IGNORE NULLS OVER w AS a, lead(f, 2, -1) IGNORE NULLS OVER w AS b, lag(s, 2) IGNORE NULLS OVER w AS c, lead(big) IGNORE NULLS OVER w AS d FROM v WINDOW w AS (PARTITION BY g ORDER BY id);
SELECT id, first_value(i) OVER w AS a, last_value(s) OVER w AS b, last(s, true) OVER w AS c, first(f) IGNORE NULLS OVER w AS d, nth_value(i, 2) OVER w AS e, nth_value(i, 2) IGNORE NULLS OVER w AS h FROM v WINDOW w AS (PARTITION BY g ORDER BY id);
SELECT id, first(i) OVER w AS a, last(s) OVER w AS b, last(s, true) OVER w AS c, first(big, true) OVER w AS d, nth_value(i, 2) IGNORE NULLS OVER w AS e FROM v WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING);
SELECT id, first(i) OVER w AS a, last(s) OVER w AS b, collect_list(id) OVER w AS c FROM v WINDOW w AS (PARTITION BY g ORDER BY id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING);
SELECT id, count(*) OVER w AS a, sum(i) OVER w AS b, avg(m) OVER w AS c, max(f) OVER w AS d, min(s) OVER w AS e, size(collect_set(s) OVER w) AS h, median(x) OVER w AS j, sum(wide) OVER w AS k, max_by(id, ts) OVER w AS l FROM v WINDOW w AS (PARTITION BY g);
SELECT id, count(*) OVER () AS a, sum(m) OVER () AS b, m / sum(m) OVER () AS c, max(s) OVER () AS d, size(collect_list(i) OVER ()) AS e, sum(1) OVER () AS h FROM v;
SELECT id, count(*) OVER w AS a, count(i) OVER w AS b, sum(i) OVER w AS c, sum(m) OVER w AS d, avg(wide) OVER w AS e, sum(f) OVER w AS h, max(f) OVER w AS j, min(s) OVER w AS k, max(d) OVER w AS l, bool_or(flag) OVER w AS n, count_if(flag) OVER w AS o, min(m) OVER w AS p FROM v WINDOW w AS (PARTITION BY g ORDER BY d);
SELECT id, count(*) OVER w AS a, sum(i) OVER w AS b, avg(m) OVER w AS c, sum(f) OVER w AS d, max(f) OVER w AS e, min(s) OVER w AS h, max(i) OVER w AS j, collect_list(s) OVER w AS k, min(d) OVER w AS l FROM v WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW);
SELECT id, count(*) OVER w AS a, sum(i) OVER w AS b, avg(x) OVER w AS c, max(f) OVER w AS d, min(i) OVER w AS e, collect_list(i) OVER w AS h FROM v WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING);
SELECT id, count(*) OVER w AS a, sum(m) OVER w AS b, sum(x) OVER w AS c, min(f) OVER w AS d, max(ts) OVER w AS e FROM v WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING);
SELECT id, sum(x) OVER w AS a, max(s) OVER w AS b, sum(big) OVER w AS c FROM v WHERE id > 1 WINDOW w AS (ORDER BY id ROWS BETWEEN 100 PRECEDING AND 1 FOLLOWING);
SELECT id, count(*) OVER w AS a, sum(id) OVER w AS b, sum(x) OVER w AS c, max(s) OVER w AS d FROM v WHERE id NOT IN (6, 7) WINDOW w AS (ORDER BY i RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING);
SELECT id, sum(id) OVER (PARTITION BY g ORDER BY m DESC RANGE BETWEEN 1.25 PRECEDING AND CURRENT ROW) AS a, sum(id) OVER (ORDER BY d NULLS LAST RANGE BETWEEN 30 PRECEDING AND 1 PRECEDING) AS b FROM v;
SELECT id, sum(id) OVER (ORDER BY d RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW) AS a, sum(id) OVER (PARTITION BY g ORDER BY ts DESC RANGE INTERVAL 25 HOURS PRECEDING) AS b, sum(id) OVER (ORDER BY d RANGE BETWEEN CURRENT ROW AND INTERVAL 2 DAYS FOLLOWING) AS c FROM v;
SELECT id, sum(id) OVER (ORDER BY g RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS a, sum(id) FILTER (WHERE flag) OVER (ORDER BY id) AS b FROM v;
-- approximate
SELECT id, stddev(x) OVER (ORDER BY id ROWS 3 PRECEDING) AS a, stddev(x) OVER (PARTITION BY g) AS b, var_pop(x) OVER (ORDER BY id) AS c FROM v;
SELECT k, row_number() OVER (ORDER BY k) AS a, sum(e) OVER (ORDER BY k) AS b, count(*) OVER () AS c, collect_list(w) OVER (ORDER BY k) AS d, lag(w) OVER (ORDER BY k) AS f FROM nothing;
SELECT g, sum(i) AS total, rank() OVER (ORDER BY sum(i) DESC) AS place, sum(count(*)) OVER (ORDER BY g) AS so_far FROM v GROUP BY g HAVING count(*) > 1;
SELECT id, CASE WHEN i > 0 THEN sum(i) OVER (ORDER BY id) - lag(id) OVER (ORDER BY -id) END AS mixed FROM v;
SELECT id, row_number() OVER (ORDER BY id) AS n, (SELECT max(b) FROM r WHERE r.k = v.id) AS b, lag(id) OVER (ORDER BY id) AS before FROM v;
SELECT DISTINCT g, max(i) OVER (PARTITION BY g) AS top FROM v;
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY g ORDER BY ts DESC, id) AS n FROM v) WHERE n = 1 AND id > 4;
SELECT * FROM (SELECT id, count(*) OVER (ORDER BY id) AS n FROM v) WHERE id > 7 ORDER BY id LIMIT 2;
SELECT * FROM v QUALIFY row_number() OVER (PARTITION BY g ORDER BY ts DESC) = 1;
SELECT id, -id AS neg, rank() OVER (ORDER BY i) AS place FROM v QUALIFY place < 4 AND row_number() OVER (ORDER BY neg) > 3 ORDER BY id;
SELECT upper(g) AS g, id FROM v QUALIFY row_number() OVER (PARTITION BY g ORDER BY id) = 1;
SELECT g, count(*) AS n FROM v GROUP BY g QUALIFY rank() OVER (ORDER BY n DESC) = 1;
SELECT id, sum(row_number() OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)) OVER (ORDER BY -id) AS a, rank() OVER (ORDER BY count(*) OVER (PARTITION BY g)) AS b FROM v;
-- fails
SELECT row_number() OVER (PARTITION BY g) FROM v;
-- fails
SELECT id FROM v WHERE row_number() OVER (ORDER BY id) = 1;
-- fails
SELECT count(DISTINCT i) OVER () FROM v;
-- fails
SELECT id + 1 AS next, sum(next) OVER () FROM v;
-- fails
SELECT sum(i) OVER missing FROM v;
-- fails
SELECT sum(i) OVER (ORDER BY s RANGE 1 PRECEDING) FROM v;
-- fails
SELECT sum(i) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 1 PRECEDING) FROM v;
-- fails
SELECT sum(big) OVER (ORDER BY id) FROM v;
-- fails
SELECT g, sum(i) OVER () FROM v GROUP BY g;
-- fails
SELECT id FROM v QUALIFY id = 1;
SELECT id FROM v QUALIFY row_number() OVER (PARTITION BY g ORDER BY f DESC, id) = 1 OR row_number() OVER (PARTITION BY g ORDER BY s NULLS LAST, id DESC) = 1;
SELECT id, row_number() OVER (PARTITION BY flag ORDER BY d DESC NULLS FIRST, i, id) AS n, rank() OVER (ORDER BY i) AS r FROM v QUALIFY n = 1;
SELECT id, row_number() OVER (PARTITION BY g ORDER BY m, i DESC NULLS FIRST, id) = 1 AS a, row_number() OVER (PARTITION BY g, flag ORDER BY f, flag, id) = 1 AS b FROM v;
WITH ranked AS (SELECT id, row_number() OVER (PARTITION BY g ORDER BY s DESC, id) AS n FROM v) SELECT * FROM ranked WHERE ranked.n = 1;
WITH ranked AS (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM v) SELECT id, (SELECT max(n) FROM ranked) AS most FROM ranked WHERE n = 1;
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM v) WHERE n = 1 OR id = 5;
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM v) AS t(n, place) WHERE n = 1 OR place = 3;
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id DESC) AS n FROM v) AS t(n, place) WHERE n = 1;
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY id) AS n FROM v QUALIFY n > 2 OR id = 1) WHERE n = 1;
SELECT k FROM nothing QUALIFY row_number() OVER (PARTITION BY e ORDER BY w DESC) = 1;
SELECT id, row_number() OVER (PARTITION BY flag ORDER BY f DESC, s, id) AS n FROM v;
SELECT id, row_number() OVER (PARTITION BY flag ORDER BY s DESC NULLS FIRST, f NULLS LAST, id) AS n FROM v;
SELECT id, lag(id) OVER (PARTITION BY g IS NULL ORDER BY flag DESC, m DESC NULLS FIRST, s, id) AS n FROM v;
SELECT id, sum(id) OVER (PARTITION BY g IS NULL ORDER BY flag NULLS LAST, wide, s DESC) AS n FROM v;
SELECT id, rank() OVER (PARTITION BY g IS NULL ORDER BY f DESC, g) AS n FROM v;
SELECT id, rank() OVER (PARTITION BY flag ORDER BY g DESC, s) AS n FROM v;
SELECT id, rank() OVER (PARTITION BY flag ORDER BY ts - TIMESTAMP '2024-01-01' DESC, s) AS n FROM v;
SELECT id FROM v QUALIFY row_number() OVER (PARTITION BY g ORDER BY f DESC, s) = 1 AND g <> 'b';
SELECT id FROM v QUALIFY rank() OVER (PARTITION BY g ORDER BY f) = 1;
SELECT id FROM v QUALIFY rank() OVER (PARTITION BY g IS NULL ORDER BY i DESC NULLS FIRST) = 1;
SELECT id FROM v QUALIFY dense_rank() OVER (PARTITION BY f ORDER BY flag DESC, g) = 1;
SELECT * FROM (SELECT k, a, dense_rank() OVER (PARTITION BY k ORDER BY a DESC) AS n FROM l) WHERE n = 1;
SELECT id FROM nest QUALIFY rank() OVER (PARTITION BY xs ORDER BY st.p) = 1;
SELECT id, xs, kv, sts, count(*) OVER (PARTITION BY st ORDER BY id DESC) AS n FROM nest;
SELECT k, sum(e) OVER (PARTITION BY k ORDER BY w) AS n FROM nothing QUALIFY rank() OVER (PARTITION BY w ORDER BY f) = 1;
