#include "libutil/job.h"

struct job_pool {
	GThreadPool *threads;
};

struct job {
	void (*run)(void *data);
	void *data;
	GDestroyNotify free_data;
	int64_t started_us;
	GMutex mutex;
	GCond finished;
	bool done;
};

static void job_clear(void *box)
{
	Job *job = box;

	job->free_data(job->data);
	g_mutex_clear(&job->mutex);
	g_cond_clear(&job->finished);
}

void job_release(Job *job)
{
	if (job)
		g_atomic_rc_box_release_full(job, job_clear);
}

static void run_job(void *item, void *unused G_GNUC_UNUSED)
{
	Job *job = item;

	job->run(job->data);
	g_mutex_lock(&job->mutex);
	job->done = true;
	g_cond_broadcast(&job->finished);
	g_mutex_unlock(&job->mutex);
	job_release(job);
}

JobPool *job_pool_new(int max_threads)
{
	JobPool *pool = g_new(JobPool, 1);

	pool->threads = g_thread_pool_new(run_job, NULL, max_threads, FALSE, NULL);
	return pool;
}

void job_pool_free(JobPool *pool)
{
	if (!pool)
		return;
	g_thread_pool_free(pool->threads, FALSE, FALSE);
	g_free(pool);
}

Job *job_start(JobPool *pool, void (*run)(void *data), void *data, GDestroyNotify free_data)
{
	Job *job = g_atomic_rc_box_new0(Job);

	*job = (Job){ .run = run, .data = data, .free_data = free_data, .started_us = g_get_monotonic_time() };
	g_mutex_init(&job->mutex);
	g_cond_init(&job->finished);
	g_thread_pool_push(pool->threads, g_atomic_rc_box_acquire(job), NULL);
	return job;
}

void *job_wait(Job *job, uint64_t patience_ns)
{
	int64_t deadline = job->started_us + (int64_t)(patience_ns / 1000);

	g_mutex_lock(&job->mutex);
	while (!job->done && g_get_monotonic_time() < deadline)
		g_cond_wait_until(&job->finished, &job->mutex, deadline);
	bool done = job->done;
	g_mutex_unlock(&job->mutex);
	return done ? job->data : NULL;
}
